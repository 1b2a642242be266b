#include "plan/launches.hpp"

#include "image/signature.hpp"
#include "plan/arguments.hpp"
#include "plan/transfers.hpp"
#include "plan/triton_launch.hpp"

namespace cubin::plan {
namespace {

constexpr std::uint64_t kMaxArgumentMebibytes = 256;

class LaunchPlanner {
 public:
  LaunchPlanner(const Subject& subject, const Target& target, ModuleCache& cache, Scope& scope, Plan& plan)
      : subject_(subject),
        spec_(subject.spec),
        target_(target),
        cache_(cache),
        scope_(scope),
        plan_(plan),
        entries_(spec_.launches.size()) {}

  PlannedLaunches run() && {
    for_each_step(spec_, scope_, [](const spec::Step&) {});  // Refuses an endless loop before anything is compiled.
    if (spec_.module && !is_triton_source(*spec_.module)) default_module_ = load(*spec_.module);
    for_each_step(spec_, scope_, [this](const spec::Step& step) { add(step); });
    if (plan_.launches.empty() && default_module_) {
      for (const Part& part : default_module_->parts()) {
        if (part.obstacle.empty()) planned_.parts.push_back({&part, &*spec_.module});
      }
    }
    return std::move(planned_);
  }

 private:
  /// A launch's kernel.
  struct Callee {
    const FoundKernel& found;
    const image::Kernel& loaded;  ///< For PTX, it may have the resources that ptxas gave it.
    Symbol symbol;
    std::string label;
    std::string short_label;
    std::optional<spec::TritonLaunch> triton;
  };

  /// What the iterations of one of the spec's launches share.
  struct Entry {
    Hoisted<std::shared_ptr<const Module>> module;
    Hoisted<Callee> callee;
    HoistedArguments arguments;
    Hoisted<Launch> without_arguments;
    std::map<std::string, std::size_t> scratch;
    std::uint64_t count = 0;
  };

  void add(const spec::Step& step) {
    if (const auto* const fill = std::get_if<spec::Step::Fill>(&step.action)) return add_fill(*fill, scope_, plan_);
    if (const auto* const copy = std::get_if<spec::Step::Copy>(&step.action)) return add_copy(*copy, scope_, plan_);
    const std::size_t index = std::get<spec::Step::Kernel>(step.action).launch;
    add_launch(spec_.launches[index], entries_[index]);
  }

  void add_launch(const spec::Launch& given, Entry& entry) {
    const Callee& callee = entry.callee.get(scope_, [&] {
      entry.arguments = {};
      entry.without_arguments = {};
      return find_callee(given, entry);
    });
    std::vector<std::shared_ptr<const Argument>> arguments = arguments_for(given, callee, entry);
    Launch launch = entry.without_arguments.get(scope_, [&] { return configure(given, callee); });
    launch.arguments = std::move(arguments);
    launch.iteration = describe_iteration(scope_);
    launch.ordinal = entry.count++;
    if (launch.ordinal == 0) {
      for (std::string& hint : find_mistyped_pointers(launch, callee.found.kernel, callee.short_label, plan_.buffers))
        plan_.hints.insert(std::move(hint));
    }
    noting_limits([&] {
      if (callee.triton) add_scratch(*callee.triton, launch.config.grid.volume(), launch, plan_.buffers, entry.scratch);
      check_arguments_fit(launch, target_.device);
    });
    count_argument_bytes(launch);
    plan_.launches.push_back(std::move(launch));
  }

  bool is_triton_source(const spec::Module& module) {
    return module.path && spec::is_triton_source(scope_.text(*module.path));
  }

  std::shared_ptr<const Module> load(const spec::Module& module) {
    std::shared_ptr<const Module> loaded = cache_.load(module, subject_, scope_, target_);
    scope_.restart_clock();
    return loaded;
  }

  Callee find_callee(const spec::Launch& given, Entry& entry) {
    const spec::Module& module = spec_.module_of(given);
    if (is_triton_source(module)) {
      const TritonKernel& compiled = cache_.triton().load(spec_, given, scope_, target_);
      scope_.restart_clock();
      Callee callee = callee_in(*compiled.module, compiled.launch.kernel, given);
      callee.triton = compiled.launch;
      return callee;
    }
    if (!given.constants.empty())
      refuse_at(given.constants.begin()->second.where, "constants are for Triton source, which this module is not");
    if (!given.block && !module.triton) refuse_at(given.where, "a launch needs the key `block`");
    const Module& loaded = given.module ? *entry.module.get(scope_, [&] { return load(module); }) : *default_module_;
    Callee callee = callee_in(loaded, scope_.text(given.kernel), given);
    callee.triton = triton_launch_for(module, callee.found.kernel, scope_);
    return callee;
  }

  Callee callee_in(const Module& module, const std::string& name, const spec::Launch& given) {
    const FoundKernel& found = *in_context(given.kernel.where.text(), [&] { return &module.find_kernel(name); });
    if (!found.ambiguity.empty()) warn_once({FindingKind::ambiguous, found.ambiguity});
    const UsedPart used{found.part, &spec_.module_of(given)};
    if (used_.emplace(used.part, used.module).second) planned_.parts.push_back(used);
    const std::string label = image::demangle(found.kernel.symbol).name;
    const image::Kernel& loaded = target_.checks_loading ? as_loaded(found, given) : found.kernel;
    return {found, loaded, symbol_in(*found.part, found.kernel.symbol, plan_), label, image::abbreviated(label), {}};
  }

  const image::Kernel& as_loaded(const FoundKernel& found, const spec::Launch& given) {
    const auto& [assembled, note] =
        *in_context(given.kernel.where.text(), [&] { return &cache_.check_loading(found, target_); });
    scope_.restart_clock();
    if (!note.empty()) plan_.notes.insert(note);
    const auto same = std::ranges::find(assembled, found.kernel.symbol, &image::Kernel::symbol);
    return same != assembled.end() ? *same : found.kernel;
  }

  std::vector<std::shared_ptr<const Argument>> arguments_for(const spec::Launch& given, const Callee& callee,
                                                             Entry& entry) {
    const image::Kernel& kernel = callee.found.kernel;
    if (const std::optional<spec::TritonLaunch>& triton = callee.triton) {
      HoistedArguments none;  // A descriptor becomes numbers, which no longer show what they were computed from.
      return plan_arguments(with_triton_arguments(given, *triton, kernel, scope_),
                            without_hidden_parameters(kernel, *triton), callee.short_label, scope_, none);
    }
    const std::size_t missing = kernel.parameters.size() - given.arguments.value.size();
    if ((missing == 1 || missing == 2) && spec::triton_metadata_beside(callee.found.part->code->file.path())) {
      refuse_at(given.arguments.where,
                R"({} takes {}, but the launch gives {}; for Triton's hidden ones, name its metadata as "triton")",
                kernel.symbol, counted(kernel.parameters.size(), "argument"), given.arguments.value.size());
    }
    return plan_arguments(given, kernel, callee.short_label, scope_, entry.arguments);
  }

  Launch configure(const spec::Launch& given, const Callee& callee) {
    const FoundKernel& found = callee.found;
    Launch launch{given.where, callee.symbol, callee.label};
    const LaunchRequest request = request_launch(given, found.kernel, callee.short_label, callee.triton, scope_);
    if (request.dependent && found.synchronization.lacks_dependency_wait) {
      warn_once({FindingKind::dependent,
                 formatted("{} is a dependent launch but never waits, so it may miss what the launch before it writes\n"
                           "call cudaGridDependencySynchronize() (griddepcontrol.wait) before it uses that data",
                           callee.short_label)});
    }
    launch.has_grid_barrier = found.synchronization.has_grid_barrier;
    if (given.repeat) launch.repeat = scope_.count(*given.repeat, "repeat", 1);
    if (given.flops) launch.flops = scope_.non_negative(*given.flops, "flops");
    if (given.bytes) launch.bytes = scope_.non_negative(*given.bytes, "bytes");
    noting_limits(
        [&] { launch.config = fit_launch(request, given, callee.loaded, callee.short_label, target_.device); });
    return launch;
  }

  template <typename Check>
  void noting_limits(const Check& check) {
    try {
      if (!planned_.exceeded_limit) check();
    } catch (const Error& error) {
      planned_.exceeded_limit = in_iteration(error, scope_);
    }
  }

  void count_argument_bytes(const Launch& launch) {
    for (const std::shared_ptr<const Argument>& argument : launch.arguments) argument_bytes_ += argument->bytes.size();
    if (argument_bytes_ > kMaxArgumentMebibytes << 20)
      refuse_at(launch.where, "the launches have over {} MiB of arguments, which is the limit", kMaxArgumentMebibytes);
  }

  void warn_once(Finding warning) {
    const auto is_same = [&](const Finding& earlier) { return earlier.message == warning.message; };
    if (std::none_of(plan_.warnings.begin(), plan_.warnings.end(), is_same))
      plan_.warnings.push_back(std::move(warning));
  }

  const Subject& subject_;
  const spec::Spec& spec_;
  const Target& target_;
  ModuleCache& cache_;
  Scope& scope_;
  Plan& plan_;
  std::vector<Entry> entries_;
  std::shared_ptr<const Module> default_module_;
  std::set<std::pair<const Part*, const spec::Module*>> used_;
  std::uint64_t argument_bytes_ = 0;
  PlannedLaunches planned_;
};

}  // namespace

PlannedLaunches plan_launches(const Subject& subject, const Target& target, ModuleCache& modules, Scope& scope,
                              Plan& plan) {
  return LaunchPlanner(subject, target, modules, scope, plan).run();
}

}  // namespace cubin::plan
