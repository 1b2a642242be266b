#include <span>

#include "c_api/status.hpp"
#include "cubin/compiler.hpp"

struct cubin_program {
  cubin::compiler::Output output;
};

namespace {

using cubin::c_api::create;
using cubin::c_api::guarded;
using cubin::c_api::required;

template <typename Item>
std::span<const Item> list_of(const Item* items, std::size_t count, std::string_view name) {
  return {count != 0 ? required(items, name) : nullptr, count};
}

std::vector<std::string> strings_of(const char* const* texts, std::size_t count, std::string_view name) {
  std::vector<std::string> strings;
  for (const char* text : list_of(texts, count, name)) {
    if (text == nullptr) cubin::refuse("`{}[{}]` is null", name, strings.size());
    strings.emplace_back(text);
  }
  return strings;
}

cubin::compiler::Output compile_request(const cubin_compile_request& given) {
  cubin::compiler::Request request{given.source != nullptr ? given.source : "", required(given.name, "name"),
                                   required(given.architecture, "architecture"),
                                   strings_of(given.options, given.option_count, "options"),
                                   strings_of(given.name_expressions, given.name_expression_count, "name_expressions")};
  for (const cubin_header& header : list_of(given.headers, given.header_count, "headers"))
    request.headers[required(header.name, "headers[].name")] = required(header.text, "headers[].text");
  if (given.cache_directory != nullptr) request.cache_directory = given.cache_directory;
  return given.source != nullptr ? compile(request) : compile_file(given.name, request);
}

}  // namespace

cubin_status cubin_compile(const cubin_compile_request* request, cubin_program** program) {
  return create(program, "program", [&] { return compile_request(*required(request, "request")); });
}

void cubin_program_destroy(cubin_program* program) { delete program; }

cubin_status cubin_program_get_image(const cubin_program* program, const void** image, size_t* size) {
  return guarded([&] {
    const std::string_view bytes = required(program, "program")->output.image();
    *required(image, "image") = bytes.data();
    *required(size, "size") = bytes.size();
  });
}

cubin_status cubin_program_get_ptx(const cubin_program* program, const char** ptx) {
  return guarded([&] { *required(ptx, "ptx") = required(program, "program")->output.ptx.c_str(); });
}

cubin_status cubin_program_get_log(const cubin_program* program, const char** log) {
  return guarded([&] { *required(log, "log") = required(program, "program")->output.log.c_str(); });
}

cubin_status cubin_program_get_symbol(const cubin_program* program, const char* name_expression, const char** symbol) {
  return guarded([&] {
    const auto& symbols = required(program, "program")->output.symbols;
    const auto found = symbols.find(required(name_expression, "name_expression"));
    if (found == symbols.end()) cubin::refuse("`{}` was not among the request's name expressions", name_expression);
    *required(symbol, "symbol") = found->second.c_str();
  });
}
