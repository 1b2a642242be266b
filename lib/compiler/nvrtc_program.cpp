#include "compiler/nvrtc_program.hpp"

#include <algorithm>
#include <charconv>
#include <memory>
#include <set>

#include "compiler/hip_headers.hpp"
#include "compiler/nvrtc_library.hpp"
#include "compiler/rejection.hpp"
#include "compiler/standard_headers.hpp"
#include "compiler/toolkit_headers.hpp"
#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

void check(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return;
  const std::string message =
      formatted("{} failed: {}", nvrtc().installation.path, nvrtc().nvrtcGetErrorString(result));
  if (result == NVRTC_ERROR_OUT_OF_MEMORY) throw Shortage(message);
  unsupported("{}", message);
}

/// One compilation.
class Program {
 public:
  Program(const Request& request, const std::vector<std::string>& options) {
    const auto [names, texts] = header_lists(request.headers, standard_headers());
    nvrtcProgram created = nullptr;
    check(nvrtc().nvrtcCreateProgram(&created, request.source.c_str(), request.name.c_str(),
                                     static_cast<int>(names.size()), texts.data(), names.data()));
    handle_.reset(created);
    for (const std::string& name : request.name_expressions)
      check(nvrtc().nvrtcAddNameExpression(created, name.c_str()));

    std::vector<const char*> arguments(options.size());
    std::transform(options.begin(), options.end(), arguments.begin(), [](const auto& text) { return text.c_str(); });
    result_ = nvrtc().nvrtcCompileProgram(created, static_cast<int>(arguments.size()), arguments.data());
  }

  [[nodiscard]] nvrtcResult result() const { return result_; }
  [[nodiscard]] std::string log() const { return text(nvrtc().nvrtcGetProgramLogSize, nvrtc().nvrtcGetProgramLog); }
  [[nodiscard]] std::string ptx() const { return text(nvrtc().nvrtcGetPTXSize, nvrtc().nvrtcGetPTX); }
  [[nodiscard]] Bytes cubin() const { return fetch(nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN); }

  [[nodiscard]] std::string symbol_of(const std::string& name_expression) const {
    const char* symbol = nullptr;
    check(nvrtc().nvrtcGetLoweredName(handle_.get(), name_expression.c_str(), &symbol));
    return symbol;
  }

 private:
  using GetSize = decltype(Nvrtc::nvrtcGetPTXSize);
  using GetData = decltype(Nvrtc::nvrtcGetPTX);

  struct Destroy {
    void operator()(nvrtcProgram program) const { nvrtc().nvrtcDestroyProgram(&program); }
  };

  [[nodiscard]] Bytes fetch(GetSize get_size, GetData get_data) const {
    std::size_t size = 0;
    check(get_size(handle_.get(), &size));
    Bytes data(size);
    if (size != 0) check(get_data(handle_.get(), reinterpret_cast<char*>(data.data())));
    return data;
  }

  [[nodiscard]] std::string text(GetSize get_size, GetData get_data) const {
    const Bytes data = fetch(get_size, get_data);
    return {data.begin(), std::find(data.begin(), data.end(), 0)};
  }

  std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, Destroy> handle_;
  nvrtcResult result_ = NVRTC_SUCCESS;
};

/// For a GPU newer than this NVRTC, targets the newest PTX that it knows, which the driver then compiles.
std::string target_for(const std::string& architecture) {
  const std::vector<int> known = nvrtc_info().architectures;
  int sm = 0;
  std::from_chars(architecture.data() + architecture.find('_') + 1, architecture.data() + architecture.size(), sm);
  if (sm == 0) refuse("`{}` is not an architecture such as sm_90", architecture);
  const auto after = std::upper_bound(known.begin(), known.end(), sm);
  if (after == known.begin()) refuse_unknown_architecture(architecture);
  return *std::prev(after) == sm ? architecture : formatted("compute_{}", *std::prev(after));
}

std::vector<std::string> options_for(const Request& request) {
  std::vector<std::string> options = request.options;
  const auto is_given = [&](std::string_view short_form, std::string_view long_form) {
    return std::any_of(options.begin(), options.end(), [&](const std::string& option) {
      return option.starts_with(short_form) || option.starts_with(long_form);
    });
  };
  if (!is_given("-arch", "--gpu-architecture")) options.push_back("-arch=" + target_for(request.architecture));
  if (!is_given("-default-device", "--device-as-default-execution-space")) options.emplace_back("-default-device");
  if (request.keeps_lines && !is_given("-lineinfo", "--generate-line-info") && !is_given("-G", "--device-debug"))
    options.emplace_back("-lineinfo");
  if (!is_given("-device-int128", "--device-int128")) options.emplace_back("-device-int128");
  if (lowercase(request.name).ends_with(".hip")) options.push_back(formatted("--pre-include={}", kHipRuntimeName));
  // NVRTC's own cache would start the driver, which takes longer than most compilations.
  if (nvrtc_info().version >= "12.9" && !is_given("-no-cache", "--no-cache")) options.emplace_back("--no-cache");
  for (const std::string& directory : nvrtc().installation.include_directories) options.push_back("-I" + directory);
  return options;
}

/// The identifiers that the log calls undefined, and "std" if a member of that namespace is missing.
std::set<std::string> undefined_names(const std::string& log) {
  std::set<std::string> names;
  for (const std::string& line : split(log, '\n')) {
    const std::vector<std::string> parts = split(line, '"');
    if (parts.size() == 3 && parts[0].ends_with("error: identifier ") && parts[2].starts_with(" is undefined"))
      names.insert(parts[1]);
    if (line.find("namespace \"std\" has no member") != std::string::npos) names.insert("std");
  }
  return names;
}

/// Source written for NVRTC often defines int64_t, uint or INFINITY itself. So the prelude is dropped if it conflicts,
/// and nvcc's other implicit names are defined only after NVRTC has reported them missing.
Program compile_with_implicit_names(Request request) {
  constexpr const char* kMissedNames = "cubin_implicit.h";
  std::vector<std::string> options = options_for(request);
  const std::string prelude = formatted("--pre-include={}", kPreludeName);
  options.insert(options.end(), {prelude, formatted("--pre-include={}", kMissedNames)});
  std::string& definitions = request.headers[kMissedNames];
  std::set<std::string> tried;
  for (;;) {
    Program program(request, options);
    if (program.result() == NVRTC_SUCCESS) return program;
    const std::string log = program.log();
    if (log.find(kPreludeName) != std::string::npos && std::erase(options, prelude) != 0) continue;
    const std::size_t size_before = definitions.size();
    for (const std::string& name : undefined_names(log)) {
      const std::optional<std::string> definition = implicit_definition(name);
      if (definition && tried.insert(name).second) definitions += *definition + "\n";
    }
    if (definitions.size() == size_before) return program;
  }
}

}  // namespace

CompilerInfo nvrtc_info() {
  int major = 0;
  int minor = 0;
  int count = 0;
  check(nvrtc().nvrtcVersion(&major, &minor));
  check(nvrtc().nvrtcGetNumSupportedArchs(&count));
  std::vector<int> architectures(static_cast<std::size_t>(count));
  check(nvrtc().nvrtcGetSupportedArchs(architectures.data()));
  return {nvrtc().installation.path, formatted("{}.{}", major, minor), architectures};
}

void refuse_unknown_architecture(std::string_view architecture) {
  const CompilerInfo info = nvrtc_info();
  unsupported("{} cannot compile for {}; it knows sm_{}", info.path, architecture, joined(info.architectures, ", sm_"));
}

Output compile_with_nvrtc(const Request& request) {
  const Program program = compile_with_implicit_names(request);
  if (program.result() == NVRTC_ERROR_COMPILATION || program.result() == NVRTC_ERROR_INVALID_OPTION) {
    const std::string log = program.log();
    check_toolkit_headers(log, nvrtc().installation);
    // That is NVRTC's name for the list of name expressions.
    throw Rejection(request.name, log, /*is_about_name=*/log.starts_with("__nv_name_map("));
  }
  check(program.result());

  Output output{program.cubin(), program.ptx(), {}, std::string(trimmed(program.log())), {}};
  for (const std::string& name : request.name_expressions) output.symbols[name] = program.symbol_of(name);
  return output;
}

}  // namespace cubin::compiler
