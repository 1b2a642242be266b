#include "cubin/compiler.hpp"

#include "compiler/cache.hpp"
#include "compiler/encoding.hpp"
#include "compiler/fingerprint.hpp"
#include "compiler/hiprtc_library.hpp"
#include "compiler/hiprtc_program.hpp"
#include "compiler/nvcc_flags.hpp"
#include "compiler/nvrtc_library.hpp"
#include "compiler/nvrtc_program.hpp"
#include "compiler/snapshot.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::compiler {

namespace {

/// NVRTC would take the built-in header for the user's file, and say nothing. This makes including it an error.
Request refusing_hidden_files(Request request, const Fingerprint& fingerprint) {
  for (const std::string& file : fingerprint.hidden_files) {
    request.headers.try_emplace(
        std::filesystem::path(file).filename(),
        formatted("#error {:?} has the name of a standard header, and NVRTC cannot tell the two apart\n", file));
  }
  return request;
}

Output compile_or_find(const Request& request, bool is_for_amd) {
  const std::vector<Header>& headers = is_for_amd ? amd_headers() : standard_headers();
  Fingerprint fingerprint = fingerprint_of(request, is_for_amd ? hiprtc().installation : expected_nvrtc(), headers);
  const Cache cache(fingerprint.is_complete ? request.cache_directory : std::string());

  Output output;
  if (const std::optional<std::string> stored = cache.find(fingerprint.key)) {
    output = decode_output(*stored);
    output.is_from_cache = true;
  } else {
    const auto start = std::chrono::system_clock::now();
    output =
        is_for_amd ? compile_with_hiprtc(request) : compile_with_nvrtc(refusing_hidden_files(request, fingerprint));
    const Installation& used = is_for_amd ? hiprtc().installation : nvrtc().installation;
    // If a header changed during the compilation, the code matches neither its old key nor its new one.
    const auto is_new = [start](const std::string& path) { return has_changed_since(path, start); };
    if (cache.is_enabled() && fingerprint_of(request, used, headers).key == fingerprint.key &&
        std::ranges::none_of(fingerprint.files, is_new))
      cache.store(fingerprint.key, encode_output(output));
  }
  output.included_files = std::move(fingerprint.files);
  return output;
}

}  // namespace

Output compile(const Request& request) {
  if (request.architecture.starts_with("gfx")) return compile_or_find(request, /*is_for_amd=*/true);
  Request for_nvrtc = request;
  for_nvrtc.source = without_byte_order_mark(request.source);
  for_nvrtc.options = options_for_nvrtc(request.options);
  return compile_or_find(for_nvrtc, /*is_for_amd=*/false);
}

Output compile_file(const std::string& path, Request request) {
  request.source = InputFile(path).text();
  request.name = path;
  return compile(request);
}

}  // namespace cubin::compiler
