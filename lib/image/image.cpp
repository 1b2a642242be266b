#include "image/image.hpp"

#include <algorithm>

#include "container/cubin_file.hpp"
#include "container/fatbin.hpp"
#include "image/bundle.hpp"
#include "image/code_object.hpp"
#include "image/compiler_ir.hpp"
#include "image/compression.hpp"
#include "image/cubin_contents.hpp"
#include "image/host_file.hpp"
#include "image/object_file.hpp"
#include "image/ptx_contents.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

Contents read_unsorted(const Image& image) {
  if (image.kind == Kind::lto) unsupported("LTO IR cannot be read or launched; link it first");
  if (!is_readable(image.kind)) unsupported("its kernels cannot be listed");
  const Decompressed plain(image);
  if (image.kind == Kind::amdgpu) {
    check_code_object(plain.bytes(), image.architecture);
    return read_code_object(plain.bytes());
  }
  return image.kind == Kind::cubin ? read_cubin(plain.bytes()) : read_ptx(plain.bytes());
}

/// A file may hold several fatbins, or several bundles, with zeros between them, as a linker leaves them.
void visit_concatenated(ByteView file, const container::ImageVisitor& visit) {
  const bool has_fatbins = container::is_fatbin(file);
  bool has_image = false;
  const auto note_and_visit = [&](const Image& image) {
    has_image = true;
    visit(image);
  };
  ExpansionBudget budget(file.size());
  for (std::uint64_t offset = 0; offset < file.size();) {
    offset = has_fatbins ? container::visit_fatbin(file, offset, note_and_visit)
                         : offset + visit_bundle(file.subspan(offset), budget, note_and_visit);
    while (offset < file.size() && file[offset] == 0) ++offset;
  }
  if (has_image) return;
  if (has_fatbins) refuse("the fatbin holds no image");
  refuse("the bundle holds no AMD code object; one that was built with -fgpu-rdc must be linked first");
}

[[noreturn]] void refuse_as_no_gpu_code(ByteView file) {
  if (file.empty()) refuse("the file is empty");
  if (is_host_file(file)) refuse("this is host code, not a cubin; build it with nvcc -cubin or -fatbin");
  refuse("this is not a cubin, a fatbin or PTX, nor an AMD code object or bundle");
}

}  // namespace

Architecture parse_architecture(std::string_view option, std::string_view text) {
  const std::string name = lowercase(text);
  const auto architecture = name.starts_with("gfx") ? Architecture::parse_amd(name) : Architecture::parse(name);
  if (!architecture) refuse("{}: `{}` is not an architecture such as sm_90 or gfx90a", option, text);
  return *architecture;
}

bool is_gpu_code(ByteView file) {
  return container::is_cubin(file) || container::is_fatbin(file) || is_code_object(file) || is_bundle(file) ||
         is_compiler_ir(file) || ptx::looks_like_ptx(as_text(file));
}

void visit_images(ByteView file, const container::ImageVisitor& visit) {
  if (container::is_fatbin(file) || is_bundle(file)) return visit_concatenated(file, visit);
  if (container::is_cubin(file)) return visit(Image::bare(Kind::cubin, container::cubin_at(file).architecture, file));
  if (is_code_object(file)) return visit(Image::bare(Kind::amdgpu, code_object_at(file).architecture, file));
  if (is_compiler_ir(file)) return visit(compiler_ir_in(file));
  if (ptx::looks_like_ptx(as_text(file))) return visit(ptx_at(file));
  refuse_as_no_gpu_code(file);
}

std::vector<Image> find_images(ByteView file, const std::string& path, const Progress& progress) {
  if (is_host_file(file)) return list_host_images(file, path, progress);
  std::vector<Image> images;
  if (!is_gpu_code(file)) return images;
  visit_images(file, [&](const Image& image) { progress(images.emplace_back(image).stored.size()); });
  ExpansionBudget(file.size()).spend(images);
  return images;
}

std::vector<Image> list_images(ByteView file, const std::string& path) {
  std::vector<Image> images = find_images(file, path, [](std::uint64_t) {});
  if (!images.empty()) return images;
  if (is_lto_object(file)) refuse("this is an LTO object, whose data is made only at the link; give the linked file");
  if (is_host_file(file)) {
    refuse("this is host code, and it holds no cubin, fatbin or PTX, nor an AMD code object{}",
           find_in(as_text(file), kBundleMagic, 0) != std::string_view::npos
               ? "; if it was built with -fgpu-rdc, give the linked file"
               : "");
  }
  refuse_as_no_gpu_code(file);
}

std::string describe_with_place(const Image& image) {
  if (image.member.empty() && image.section.empty()) return describe(image);
  if (image.member.empty() || image.section.empty()) {
    return formatted("{} in {}{}", describe(image), image.member, image.section);
  }
  return formatted("{} in {}({})", describe(image), image.member, image.section);
}

Contents read_contents(const Image& image) {
  Contents contents = in_context(describe_with_place(image), [&] { return read_unsorted(image); });
  std::sort(contents.kernels.begin(), contents.kernels.end(),
            [](const Kernel& a, const Kernel& b) { return a.symbol < b.symbol; });
  return contents;
}

Bytes ptx_inside(const Image& image) {
  if (image.kind != Kind::cubin) return {};
  try {
    const Decompressed plain(image);
    const container::ElfFile cubin = container::open_cubin(plain.bytes());
    Bytes text;
    for (const container::ElfSection& section : cubin.sections()) {
      if (!section.name.starts_with(".nv_debug_ptx_txt")) continue;
      if (!text.empty()) return {};  // It was linked from several, and none of them is the whole.
      append(text, cubin.data_of(section));
    }
    if (text.empty()) return {};
    std::replace(text.begin(), text.end(), '\0', '\n');  // Each line is a C string.
    ptx_at(text);
    return text;
  } catch (const Error&) {
    return {};  // The driver never reads it, so the cubin may still be sound.
  }
}

ByteView without_padding(ByteView bytes) { return bytes.first(as_text(bytes).find_last_not_of('\0') + 1); }

Bytes unpack(const Image& image) {
  return in_context(describe_with_place(image), [&] {
    const Decompressed plain(image);
    ByteView bytes = image.kind == Kind::ptx ? as_bytes(ptx_text(plain.bytes())) : plain.bytes();
    if (image.kind == Kind::cubin) {
      const std::uint64_t length = container::open_cubin(bytes).length();
      if (!image.entry_header.empty() && without_padding(bytes).size() <= length) bytes = bytes.first(length);
    }
    if (image.kind == Kind::amdgpu) check_code_object(plain.bytes(), image.architecture);
    return Bytes(bytes.begin(), bytes.end());
  });
}

}  // namespace cubin::image
