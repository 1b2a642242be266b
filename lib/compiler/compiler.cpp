#include "cubin/compiler.hpp"

#include "compiler/cache.hpp"
#include "compiler/fingerprint.hpp"
#include "compiler/hiprtc_library.hpp"
#include "compiler/hiprtc_program.hpp"
#include "compiler/nvrtc_library.hpp"
#include "compiler/nvrtc_program.hpp"
#include "support/input_file.hpp"

namespace cubin::compiler {

Output compile(const Request& request) {
  const bool is_for_amd = request.architecture.starts_with("gfx");
  const std::vector<Header>& headers = is_for_amd ? amd_headers() : standard_headers();
  Fingerprint fingerprint = fingerprint_of(request, is_for_amd ? hiprtc().installation : expected_nvrtc(), headers);
  const Cache cache(fingerprint.is_complete ? request.cache_directory : std::string());

  std::optional<Output> output = cache.find(fingerprint.key);
  if (!output) {
    output = is_for_amd ? compile_with_hiprtc(request) : compile_with_nvrtc(request);
    const Installation& used = is_for_amd ? hiprtc().installation : nvrtc().installation;
    // A header may have been saved meanwhile, and then the code belongs to neither version's key.
    if (cache.is_enabled() && fingerprint_of(request, used, headers).key == fingerprint.key)
      cache.store(fingerprint.key, *output);
  }
  output->included_files = std::move(fingerprint.files);
  return std::move(*output);
}

Output compile_file(const std::string& path, Request request) {
  request.source = InputFile(path).text();
  request.name = path;
  return compile(request);
}

}  // namespace cubin::compiler
