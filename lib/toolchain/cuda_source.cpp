#include "toolchain/cuda_source.hpp"

#include <array>
#include <filesystem>

#include "compiler/rejection.hpp"
#include "diagnostic/suggestion.hpp"
#include "support/input_file.hpp"
#include "toolchain/nvcc.hpp"
#include "toolchain/nvcc_installation.hpp"

namespace cubin::toolchain {
namespace {

using compiler::Rejection;

struct Diagnostic {
  std::string line;
  std::string text;         ///< What follows "error".
  std::string source_line;  ///< As the compiler quotes it.
};

std::vector<Diagnostic> errors_in(const std::string& log) {
  std::vector<Diagnostic> errors;
  const std::vector<std::string> lines = split(log + "\n", '\n');
  for (std::size_t index = 0; index + 1 < lines.size(); ++index) {
    const std::size_t at = lines[index].find("error: ");
    if (at != std::string::npos) errors.push_back({lines[index], lines[index].substr(at), lines[index + 1]});
  }
  return errors;
}

bool is_host_header(const std::string& name) {
  return name.find('.') == std::string::npos || name.starts_with("thrust/") || path_exists("/usr/include/" + name) ||
         name.starts_with("sys/") || (name.starts_with("std") && name.ends_with(".h"));
}

/// Whether the error is clearly caused by host code or a host header, and not by a typing mistake.
bool is_about_host_code(const Diagnostic& error) {
  constexpr std::array kSigns{"<<<", " main(", "host function", "__host__ function", "identifier \"cuda"};
  const std::string both = error.text + error.source_line;
  if (std::any_of(kSigns.begin(), kSigns.end(), [&](const char* sign) { return both.find(sign) != std::string::npos; }))
    return true;
  const std::vector<std::string> parts = split(error.text, '"');
  return parts.size() > 2 && parts[0].ends_with("open source file ") && is_host_header(parts[1]);
}

/// Throws NVRTC's error, with the reason why nvcc cannot take over.
[[noreturn]] void explain_without_nvcc(const Rejection& rejection, const compiler::Request& request, ErrorKind kind,
                                       std::string_view reason) {
  const std::vector<Diagnostic> errors = errors_in(rejection.log());
  const auto evidence = std::find_if(errors.begin(), errors.end(), is_about_host_code);
  if (evidence == errors.end()) refuse("{}\nnvcc may take what NVRTC does not, but {}", rejection.what(), reason);
  throw Error(kind, formatted("{} has host code or host headers, so nvcc is needed, but {}\nNVRTC says: {}",
                              request.name, reason, evidence->line));
}

/// Whether nvcc reports all of NVRTC's errors too. NVRTC's log is then the better one: nvcc may also object to what
/// NVRTC allows, such as functions without `__device__`.
bool repeats(const Rejection& by_nvcc, const Rejection& by_nvrtc) {
  const std::vector<Diagnostic> errors = errors_in(by_nvrtc.log());
  return !errors.empty() && std::all_of(errors.begin(), errors.end(), [&](const Diagnostic& error) {
    return by_nvcc.log().find(error.text) != std::string::npos;
  });
}

compiler::Output take_over(const NvccCompilation& nvcc, const Rejection& by_nvrtc, const compiler::Request& request) {
  try {
    return nvcc.run();
  } catch (const Rejection& by_nvcc) {
    if (repeats(by_nvcc, by_nvrtc)) throw by_nvrtc;
    throw;
  } catch (const Shortage&) {
    throw;
  } catch (const Error& error) {
    explain_without_nvcc(by_nvrtc, request, error.kind(), error.what());
  }
}

compiler::Output compile_with_either(const compiler::Request& request, Compiler choice) {
  std::optional<NvccCompilation> nvcc;
  if (const std::optional<std::string> path = choice == Compiler::automatic ? find_nvcc() : std::nullopt) {
    if (auto output = nvcc.emplace(*path, request, NvccRole::after_nvrtc).find_cached()) return std::move(*output);
  }
  try {
    return compiler::compile(request);
  } catch (const Rejection& rejection) {
    if (rejection.is_about_name()) throw;
    if (nvcc) return take_over(*nvcc, rejection, request);
    if (choice == Compiler::nvrtc)
      explain_without_nvcc(rejection, request, ErrorKind::invalid, "the compiler is set to nvrtc");
    explain_without_nvcc(rejection, request, ErrorKind::unsupported, why_no_nvcc());
  }
}

}  // namespace

Compiler parse_compiler(std::string_view name) {
  if (lowercase(name) == "nvrtc") return Compiler::nvrtc;
  if (lowercase(name) == "nvcc") return Compiler::nvcc;
  refuse("the compiler cannot be `{}`{}", name, suggestion(name, {"nvrtc", "nvcc"}, "choices"));
}

compiler::Output compile_source(const compiler::Request& request, Compiler choice) {
  const bool is_for_amd = request.architecture.starts_with("gfx");
  if (choice != Compiler::nvcc) {
    const bool is_hip = is_for_amd || lowercase(request.name).ends_with(".hip");
    return is_hip ? compiler::compile(request) : compile_with_either(request, choice);
  }
  if (is_for_amd) unsupported("nvcc cannot compile for {}", request.architecture);
  const std::optional<std::string> path = find_nvcc();
  if (!path) unsupported("{} needs nvcc, but {}", request.name, why_no_nvcc());
  const NvccCompilation nvcc(*path, request, NvccRole::chosen);
  if (std::optional<compiler::Output> output = nvcc.find_cached()) return std::move(*output);
  return nvcc.run();
}

}  // namespace cubin::toolchain
