#include "toolchain/cuda_source.hpp"

#include <array>
#include <filesystem>

#include "compiler/rejection.hpp"
#include "diagnostic/suggestion.hpp"
#include "toolchain/nvcc.hpp"
#include "toolchain/nvcc_installation.hpp"

namespace cubin::toolchain {
namespace {

using compiler::Rejection;

struct Complaint {
  std::string line;
  std::string text;         ///< What follows "error".
  std::string source_line;  ///< As the compiler quotes it.
};

std::vector<Complaint> complaints_in(const std::string& log) {
  std::vector<Complaint> complaints;
  const std::vector<std::string> lines = split(log + "\n", '\n');
  for (std::size_t index = 0; index + 1 < lines.size(); ++index) {
    const std::size_t at = lines[index].find("error: ");
    if (at != std::string::npos) complaints.push_back({lines[index], lines[index].substr(at), lines[index + 1]});
  }
  return complaints;
}

bool is_host_header(const std::string& name) {
  std::error_code unreadable;
  return name.find('.') == std::string::npos || name.starts_with("thrust/") ||
         std::filesystem::exists("/usr/include/" + name, unreadable) || name.starts_with("sys/") ||
         (name.starts_with("std") && name.ends_with(".h"));
}

/// Whether NVRTC stumbled over something that is plainly for the host, which a typing error would not explain.
bool is_about_host_code(const Complaint& complaint) {
  constexpr std::array kSigns{"<<<", " main(", "host function", "__host__ function", "identifier \"cuda"};
  const std::string both = complaint.text + complaint.source_line;
  if (std::any_of(kSigns.begin(), kSigns.end(), [&](const char* sign) { return both.find(sign) != std::string::npos; }))
    return true;
  const std::vector<std::string> parts = split(complaint.text, '"');
  return parts.size() > 2 && parts[0].ends_with("open source file ") && is_host_header(parts[1]);
}

/// NVRTC's rejection, where nvcc cannot take over for the given reason.
[[noreturn]] void explain_without_nvcc(const Rejection& rejection, const compiler::Request& request, ErrorKind kind,
                                       std::string_view reason) {
  const std::vector<Complaint> complaints = complaints_in(rejection.log());
  const auto evidence = std::find_if(complaints.begin(), complaints.end(), is_about_host_code);
  if (evidence == complaints.end()) refuse("{}\nnvcc may take what NVRTC does not, but {}", rejection.what(), reason);
  throw Error(kind, formatted("{} has host code or host headers, so nvcc is needed, but {}\nNVRTC says: {}",
                              request.name, reason, evidence->line));
}

/// Then the source is broken for both, and NVRTC's messages will do: nvcc may add complaints about what only NVRTC
/// allows, such as functions without `__device__`.
bool repeats(const Rejection& by_nvcc, const Rejection& by_nvrtc) {
  const std::vector<Complaint> complaints = complaints_in(by_nvrtc.log());
  return !complaints.empty() && std::all_of(complaints.begin(), complaints.end(), [&](const Complaint& complaint) {
    return by_nvcc.log().find(complaint.text) != std::string::npos;
  });
}

compiler::Output take_over(const NvccCompilation& nvcc, const Rejection& by_nvrtc, const compiler::Request& request) {
  try {
    return nvcc.run();
  } catch (const Rejection& by_nvcc) {
    if (repeats(by_nvcc, by_nvrtc)) throw by_nvrtc;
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
