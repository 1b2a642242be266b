#include "plan/planner.hpp"

#include "image/signature.hpp"
#include "plan/arguments.hpp"
#include "plan/buffers.hpp"
#include "plan/triton_launch.hpp"
#include "plan/variables.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

class Planner {
 public:
  Planner(const Subject& subject, const Target& target, ModuleCache& cache)
      : subject_(subject),
        spec_(subject.spec),
        target_(target),
        cache_(cache),
        scope_(spec_, subject.chosen, target.device) {}

  Plan make() {
    plan_.timeout = scope_.timeout();
    plan_.allowed = spec_.allowed;
    plan_.is_swept = !spec_.sweep.factors.empty();
    scope_.check_variables();
    plan_.buffers = plan_buffers(spec_, scope_);
    if (spec_.seed) plan_.seed = scope_.count(*spec_.seed, "seed");

    for (const spec::Formula& assertion : spec_.assertions)
      plan_.assertions.push_back(scope_.bind(assertion, expr::Stage::checking));
    load_modules();
    scope_.restart_clock();
    for (std::size_t index = 0; index < spec_.buffers.size(); ++index) {
      if (spec_.buffers[index].symbol)
        attach_variable(spec_.buffers[index], index, parts_in_use(), scope_, target_.device, plan_);
    }
    plan_.arrays = plan_arrays(plan_.buffers);
    plan_launches();
    return std::move(plan_);
  }

 private:
  /// Where a launch's kernel is to be found.
  struct Origin {
    std::shared_ptr<const Module> module;
    std::string kernel;
    const spec::TritonLaunch* triton = nullptr;  ///< If it is from Triton source.
  };

  bool is_triton_source(const spec::Module& module) {
    return module.path && spec::is_triton_source(scope_.text(*module.path));
  }

  Origin origin_of(const spec::Launch& launch) {
    const spec::Module& module = spec_.module_of(launch);
    if (is_triton_source(module)) {
      const TritonKernel& kernel = cache_.triton().load(spec_, launch, scope_, target_);
      return {kernel.module, kernel.launch.kernel, &kernel.launch};
    }
    if (!launch.constants.empty())
      refuse_at(launch.constants.begin()->second.where, "constants are for Triton source, which this module is not");
    if (!launch.block && !module.triton) refuse_at(launch.where, "a launch needs the key `block`");
    return {launch.module ? cache_.load(module, subject_, scope_, target_) : default_module_,
            scope_.text(launch.kernel)};
  }

  void load_modules() {
    if (spec_.module && !is_triton_source(*spec_.module))
      default_module_ = cache_.load(*spec_.module, subject_, scope_, target_);
    for (const spec::Launch& launch : spec_.launches) {
      scope_.restart_clock();
      origins_.push_back(origin_of(launch));
    }
  }

  [[nodiscard]] const FoundKernel& kernel_of(std::size_t launch) const {
    return *in_context(spec_.launches[launch].kernel.where.text(),
                       [&] { return &origins_[launch].module->find_kernel(origins_[launch].kernel); });
  }

  /// A launch before it is checked against the device's limits.
  struct Draft {
    LaunchRequest request;
    std::optional<spec::TritonLaunch> triton;
  };

  /// Two passes, so that a mistake in any launch is reported before a limit of this device.
  void plan_launches() {
    std::vector<Draft> drafts;
    for (std::size_t index = 0; index < spec_.launches.size(); ++index) drafts.push_back(draft_launch(index));
    for (std::size_t index = 0; index < drafts.size(); ++index) {
      const auto& [request, triton] = drafts[index];
      Launch& launch = plan_.launches[index];
      launch.config = fit_launch(request, spec_.launches[index], kernel_of(index).kernel,
                                 image::abbreviated(launch.label), target_.device);
      if (triton) add_scratch(*triton, launch.config.grid.volume(), launch, plan_.buffers);
      check_arguments_fit(launch, target_.device);
    }
  }

  Draft draft_launch(std::size_t index) {
    const spec::Launch& given = spec_.launches[index];
    const auto& [kernel, part, ambiguity, synchronization] = kernel_of(index);
    if (!ambiguity.empty()) warn_once({FindingKind::ambiguous, ambiguity});
    const std::optional<spec::TritonLaunch> triton = origins_[index].triton != nullptr
                                                         ? *origins_[index].triton
                                                         : triton_launch_for(spec_.module_of(given), kernel, scope_);

    const std::size_t missing = kernel.parameters.size() - given.arguments.value.size();
    if (!triton && (missing == 1 || missing == 2) && spec::triton_metadata_beside(part->code->file.path())) {
      refuse_at(given.arguments.where,
                R"({} takes {}, but the launch gives {}; for Triton's hidden ones, name its metadata as "triton")",
                kernel.symbol, counted(kernel.parameters.size(), "argument"), given.arguments.value.size());
    }
    Launch launch{given.where, symbol_in(*part, kernel.symbol, plan_), image::demangle(kernel.symbol).name};
    const std::string label = image::abbreviated(launch.label);
    launch.arguments = triton ? plan_arguments(with_triton_arguments(given, *triton, kernel, scope_),
                                               without_hidden_parameters(kernel, *triton), label, scope_)
                              : plan_arguments(given, kernel, label, scope_);
    Draft draft{request_launch(given, kernel, label, triton, scope_), triton};
    if (draft.request.dependent && synchronization.lacks_dependency_wait) {
      warn_once({FindingKind::dependent,
                 formatted("{} is a dependent launch but never waits, so it may miss what the launch before it writes\n"
                           "call cudaGridDependencySynchronize() (griddepcontrol.wait) before it uses that data",
                           label)});
    }
    launch.has_grid_barrier = synchronization.has_grid_barrier;
    if (given.repeat) launch.repeat = scope_.count(*given.repeat, "repeat", 1);
    if (given.flops) launch.flops = scope_.non_negative(*given.flops, "flops");
    if (given.bytes) launch.bytes = scope_.non_negative(*given.bytes, "bytes");
    plan_.launches.push_back(std::move(launch));
    return draft;
  }

  void warn_once(Finding warning) {
    const auto is_same = [&](const Finding& earlier) { return earlier.message == warning.message; };
    if (std::none_of(plan_.warnings.begin(), plan_.warnings.end(), is_same))
      plan_.warnings.push_back(std::move(warning));
  }

  /// A spec without launches may still look at the default module's variables.
  [[nodiscard]] std::vector<UsedPart> parts_in_use() const {
    std::vector<UsedPart> parts;
    for (std::size_t index = 0; index < spec_.launches.size(); ++index)
      parts.push_back({kernel_of(index).part, &spec_.module_of(spec_.launches[index])});
    if (!parts.empty() || !default_module_) return parts;
    for (const Part& part : default_module_->parts()) {
      if (part.obstacle.empty()) parts.push_back({&part, &*spec_.module});
    }
    return parts;
  }

  const Subject& subject_;
  const spec::Spec& spec_;
  const Target& target_;
  ModuleCache& cache_;
  Scope scope_;
  Plan plan_;
  std::shared_ptr<const Module> default_module_;
  std::vector<Origin> origins_;  // For each launch.
};

}  // namespace

Plan make_plan(const Subject& subject, const Target& target, ModuleCache& modules) {
  return Planner(subject, target, modules).make();
}

std::optional<image::Architecture> required_architecture(const spec::Spec& spec, const spec::Case& chosen,
                                                         const device::Properties& device) {
  if (!spec.requirements.sm) return std::nullopt;
  Scope scope(spec, chosen, device);
  return required_architecture(spec, scope);
}

std::optional<image::Architecture> required_architecture(const spec::Spec& spec, Scope& scope) {
  const std::optional<spec::Text>& sm = spec.requirements.sm;
  if (!sm) return std::nullopt;
  std::string text = scope.text(*sm);
  if (scope.is_variable(text)) text = scope.text({"${" + text + "}", sm->where});
  std::optional<image::Architecture> architecture = image::Architecture::parse(lowercase(text));
  if (!architecture)
    refuse_at(sm->where, R"(`{}` is not an architecture; write 90 for sm_90 or later, or "90a" for exactly that)",
              text);
  return architecture;
}

std::optional<std::string> unmet_requirement(const spec::Spec& spec, const spec::Case& chosen,
                                             const device::Properties& device) {
  const std::optional<image::Architecture> architecture = required_architecture(spec, chosen, device);
  const std::vector<std::string>& kinds = spec.requirements.devices;
  if (!kinds.empty() && std::find(kinds.begin(), kinds.end(), device.kind) == kinds.end()) {
    return formatted("it requires a {} device", joined(kinds, " or "));
  }
  if (architecture && !architecture->ptx_runs_on(device.architecture.sm)) {
    return formatted("it requires {}, and the device is {}", architecture->text(), device.architecture.text());
  }
  return std::nullopt;
}

}  // namespace cubin::plan
