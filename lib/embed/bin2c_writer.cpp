#include "embed/bin2c_writer.hpp"

#include "embed/literals.hpp"
#include "support/format.hpp"

namespace cubin::embed {
namespace {

/// The text around the array, and the type of its elements. The odd spaces are bin2c's.
struct Wording {
  std::string_view before;
  std::string_view type;
  std::string_view after;
};

Wording wording_of(const Bin2cFormat& format) {
  if (format.element_size == 1) return {"", "unsigned char", ""};
  if (format.element_size == 2) return {"", "unsigned short", ""};
  if (format.element_size == 4) return {"", "unsigned int", ""};
  if (format.uses_nvint) {
    return {
        "#ifndef INCLUDE_GUARD_IMAGEBYTES\n#define INCLUDE_GUARD_IMAGEBYTES\n\n"
        "typedef unsigned long long nv_uint64;\n\n"
        "typedef char assert_imageBytes[(sizeof(nv_uint64) == 8U) ? 1 : -1];\n\n",
        " nv_uint64", "#endif   /* INCLUDE_GUARD_IMAGEBYTES */ \n\n"};
  }
  if (format.uses_stdint) return {"#include <stdint.h>\n\n", " uint64_t", ""};
  return {"", "unsigned long long", ""};
}

std::string attributes_of(const Bin2cFormat& format) {
  std::string text;
  if (format.alignment != 1) text += formatted("__attribute__ ((aligned ({}))) ", format.alignment);
  if (format.section.empty()) return text;
  // Beside an alignment, bin2c supplies the quotes itself.
  const std::string_view quote = format.alignment != 1 && !format.section.starts_with('"') ? "\"" : "";
  return text + formatted("__attribute__ ((section ({0}{1}{0})))", quote, format.section);
}

}  // namespace

void write_bin2c(const InputFile& file, const Bin2cFormat& format, OutputFile& out) {
  const Wording wording = wording_of(format);
  out.write(formatted("#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{}{}{}{} {}[] {}= {{", wording.before,
                      format.is_static ? "static " : "", format.is_const ? "const " : "", wording.type, format.name,
                      attributes_of(format)));
  write_numbers(file, format.padding, format.element_size, out);
  out.write("\n};\n\n");
  if (format.has_length) {
    const std::uint64_t bytes = align_up(file.bytes().size() + format.padding.size(), format.element_size);
    out.write(formatted("uint32_t {}Length = {};\n\n", format.name, bytes / format.element_size));
  }
  out.write(formatted("{}#ifdef __cplusplus\n}}\n#endif\n\n", wording.after));
}

}  // namespace cubin::embed
