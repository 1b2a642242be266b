#include "plan/source_request.hpp"

#include <set>

#include "compiler/nvcc_flags.hpp"
#include "plan/loops.hpp"
#include "support/input_file.hpp"
#include "toolchain/option_files.hpp"

namespace cubin::plan {
namespace {

std::string architecture_to_compile_for(const Target& target) {
  const device::Properties& device = target.device;
  if (device.architecture.is_amd()) return device.architecture.text();
  // From sm_90 on, the `a` target adds the architecture's own instructions, such as wgmma, and takes nothing away.
  const unsigned sm = device.architecture.sm;
  const char* const own_suffix = sm >= 90 ? "a" : "";
  return formatted("{}_{}{}", device.runs_only_ptx ? "compute" : "sm", sm, target.is_family ? "f" : own_suffix);
}

}  // namespace

bool SourceRequest::is_relocatable() const {
  return std::ranges::any_of(options,
                             [](const std::string& option) { return option == "-rdc=true" || option == "-dc"; });
}

std::vector<std::string> SourceRequest::key() const {
  std::vector<std::string> key{
      joined(name_expressions, "\n"), name, source, architecture, std::to_string(static_cast<int>(compiler)),
      is_batch ? "batch" : ""};
  key.insert(key.end(), options.begin(), options.end());
  return key;
}

std::vector<std::string> options_of(const spec::Module& module, Scope& scope, const device::Properties& device) {
  std::vector<std::string> words;
  words.reserve(module.options.size());
  for (const spec::Text& option : module.options) words.push_back(scope.text(option));
  std::vector<std::string> options;
  if (device.architecture.is_amd()) {
    for (compiler::Option& option : compiler::parse_options(words)) {
      if (option.kind == compiler::Option::Kind::include_path) option.value = scope.spec_directory() / option.value;
      options.push_back(option.text());
    }
  } else {
    const auto parse = [&] {
      return compiler::parse_flags(toolchain::with_option_files(words, scope.spec_directory()));
    };
    for (compiler::Flag& flag : in_context(module.where.text(), parse)) {
      const std::filesystem::path path = scope.spec_directory() / flag.value.value_or("");
      if (flag.is_directory() || (flag.name == "-include" && path_exists(path))) flag.value = path.empty() ? "." : path;
      options.push_back(flag.text());
    }
  }
  for (const auto& [name, value] : module.defines) options.push_back(formatted("-D{}={}", name, scope.text(value)));
  for (const spec::Text& directory : module.include) options.push_back("-I" + scope.path(directory));
  return options;
}

std::vector<std::string> kernels_launched_from(const spec::Module& module, const spec::Spec& spec, Scope& scope) {
  std::vector<std::string> names;
  const auto is_launched_from = [&](const spec::Launch& launch) { return &module == &spec.module_of(launch); };
  const auto may_vary = [&](const spec::Launch& launch) {
    return is_launched_from(launch) && launch.kernel.value.find("${") != std::string::npos;
  };
  if (std::none_of(spec.launches.begin(), spec.launches.end(), may_vary)) {  // Loops need not be unrolled.
    for (const spec::Launch& launch : spec.launches) {
      if (is_launched_from(launch)) names.push_back(scope.text(launch.kernel));
    }
    return names;
  }
  std::set<std::string> seen;
  for_each_step(spec, scope, [&](const spec::Step& step) {
    const auto* const kernel = std::get_if<spec::Step::Kernel>(&step.action);
    if (kernel == nullptr || !is_launched_from(spec.launches[kernel->launch])) return;
    std::string name = scope.text(spec.launches[kernel->launch].kernel);
    if (seen.insert(name).second) names.push_back(std::move(name));
  });
  return names;
}

SourceRequest source_request(const spec::Module& module, const std::optional<std::string>& path,
                             const std::vector<std::string>& build_options, const spec::Spec& spec, Scope& scope,
                             const Target& target) {
  const device::Properties& device = target.device;
  SourceRequest request;
  request.name = path.value_or("<code>");
  request.source = module.code.value_or("");
  request.architecture = architecture_to_compile_for(target);
  request.keeps_lines = device.runs_only_ptx;
  if (module.compiler) {
    const std::string name = scope.text(*module.compiler);
    request.compiler = in_context(module.compiler->where.text(), [&] { return toolchain::parse_compiler(name); });
  }
  request.options = compiler::overridden_by(build_options, options_of(module, scope, device));
  // Quoted includes are looked up beside the file, or for inline code beside the spec. Angle-bracket includes are
  // looked up there too, but last, so that a project's own math.h does not hide <math.h> from nvcc.
  std::string directory = path ? std::filesystem::path(*path).parent_path() : scope.spec_directory();
  if (directory.empty()) directory = ".";
  if (!path && !device.architecture.is_amd()) request.options.push_back("-iquote=" + directory);
  request.options.push_back((device.architecture.is_amd() ? "-I" : "-idirafter=") + directory);

  std::set<std::string> templates;
  for (const std::string& kernel : kernels_launched_from(module, spec, scope)) {
    if (auto name = template_name(kernel)) templates.insert(std::move(*name));
  }
  request.name_expressions.assign(templates.begin(), templates.end());
  return request;
}

}  // namespace cubin::plan
