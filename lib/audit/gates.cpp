#include "audit/gates.hpp"

#include <algorithm>
#include <utility>

#include "audit/required_kernels.hpp"
#include "audit/summary.hpp"

namespace cubin::audit {
namespace {

/// Nothing is known of an entry of an unknown kind, so it meets no requirement.
bool meets(const Target& target, const RequiredArchitecture& required) {
  return target.kind != image::Kind::unknown && required.accepts(target.as_image());
}

/// Linking adds a cubin without kernels, for the architecture that the link was given. That does not count.
SizesByTarget without_stubs(SizesByTarget targets) {
  if (std::any_of(targets.begin(), targets.end(), [](const auto& each) { return each.second.kernels != 0; }))
    std::erase_if(targets, [](const auto& each) { return each.second.kernels == 0 && is_readable(each.first.kind); });
  return targets;
}

const Target* target_that_meets(const SizesByTarget& targets, const RequiredArchitecture& required) {
  const auto found =
      std::find_if(targets.begin(), targets.end(), [&](const auto& each) { return meets(each.first, required); });
  return found != targets.end() ? &found->first : nullptr;
}

std::string describe_targets(const SizesByTarget& targets) {
  std::vector<image::Image> images;
  images.reserve(targets.size());
  for (const auto& [target, sizes] : targets) images.push_back(target.as_image());
  return image::describe_all(images);
}

std::set<std::string_view> identities_in(const Inventory& inventory) {
  std::set<std::string_view> identities;
  for (const File& file : inventory.files) {
    for (const Kernel& kernel : file.kernels) identities.insert(kernel.name->identity());
  }
  return identities;
}

class Judge {
 public:
  explicit Judge(const Inventory& inventory) : inventory_(inventory), sizes_(without_stubs(inventory.sizes())) {
    verdict_.warnings = inventory.warnings;
    for (const std::string& path : inventory.empty_inputs) verdict_.warnings.push_back(path + ": it has no GPU code");
  }

  /// A file that is one image cannot have every architecture, and a wheel may have a library for each vendor. Such
  /// files need not have it, as long as some file does.
  void require_architecture(const RequiredArchitecture& required) {
    const auto lacks = [&](std::string_view path, std::string_view instead) {
      fail("require-arch", formatted("{}: there is no image for {}; it has {}", path, required.text, instead));
    };
    const std::size_t count = verdict_.failures.size();
    for (const std::string& path : inventory_.empty_inputs) lacks(path, "no GPU code");
    for (const File& file : inventory_.files) {
      const auto is_same_vendor = [&](const auto& each) { return each.first.architecture.is_amd() == required.is_amd; };
      if (file.is_bare_image || std::none_of(file.sizes.begin(), file.sizes.end(), is_same_vendor)) continue;
      const SizesByTarget targets = without_stubs(file.sizes);
      const Target* const target = target_that_meets(targets, required);
      target != nullptr ? warn_of_gaps(file, target->architecture) : lacks(file.path, describe_targets(targets));
    }
    if (verdict_.failures.size() == count && target_that_meets(sizes_, required) == nullptr)
      fail("require-arch",
           formatted("there is no image for {}; the inputs have {}", required.text, describe_targets(sizes_)));
  }

  /// Among the images that meet `required`, or among all.
  void require_kernels(std::span<const std::string> wanted, const RequiredArchitecture* required) {
    std::set<std::string> symbols;
    for_each_kernel([&](const File&, const Kernel& kernel) {
      if (required == nullptr || meets(*kernel.target, *required)) symbols.emplace(kernel.name->symbol);
    });
    for (std::string& message :
         missing_kernels(wanted, symbols, required != nullptr ? required->text : "", demangle_kernel))
      fail("require-kernel", std::move(message));
  }

  void limit_figure(std::string_view gate, Figure Figures::*figure, std::string_view unit, std::uint64_t limit,
                    std::span<const RequiredArchitecture> architectures) {
    std::set<Target> judged;
    for_each_kernel([&](const File& file, const Kernel& kernel) {
      const Figure& value = kernel.figures.*figure;
      if (value) judged.insert(*kernel.target);
      if (!value || *value <= limit) return;
      fail(gate, formatted("{}: {}: {} uses {} {}, and --{} is {}", file.path, kernel.target->text(),
                           kernel.name->text(), *value, unit, gate, limit));
    });
    if (judged.empty()) {
      verdict_.warnings.push_back(formatted("--{} checks nothing, since no kernel is there as machine code", gate));
      return;
    }
    for (const RequiredArchitecture& required : architectures) {
      if (std::any_of(judged.begin(), judged.end(), [&](const Target& target) { return meets(target, required); }))
        continue;
      verdict_.warnings.push_back(
          formatted("--{} checks nothing for {}, since that names no machine code here", gate, required.text));
    }
  }

  void warn_of_open_stacks() {
    std::vector<KernelSummary> open = largest_kernels(inventory_);
    std::erase_if(open, [](const KernelSummary& kernel) { return !kernel.is_stack_minimum; });
    if (open.empty()) return;
    verdict_.warnings.push_back(
        formatted("--max-stack sees only the own frame of a kernel that recurses or is not linked yet: {}, such as {}",
                  counted(open.size(), "kernel"), open.front().name->text()));
  }

  void limit_size(std::uint64_t limit) {
    if (inventory_.stored() > limit)
      fail("max-size", formatted("the GPU code takes {} bytes, and --max-size is {}", inventory_.stored(), limit));
  }

  void limit_growth(const Inventory& baseline, double threshold) {
    const std::set<std::string_view> now = identities_in(inventory_);
    const std::set<std::string_view> then = identities_in(baseline);
    if (!now.empty() &&
        std::none_of(now.begin(), now.end(), [&](std::string_view name) { return then.contains(name); }))
      verdict_.warnings.emplace_back("the baseline has none of these kernels, so only totals are compared");
    for (const Change& change : verdict_.changes.emplace(compare(baseline, inventory_, threshold))) {
      if (change.kind == Change::Kind::appeared && change.kernel == nullptr) {
        verdict_.warnings.push_back(
            formatted("the baseline has no {}, so those kernels are not compared", change.subject()));
      }
      if (change.kind == Change::Kind::went && change.kernel == nullptr)
        verdict_.warnings.push_back(formatted("the baseline has {}, but the inputs have none", change.subject()));
      if (!change.fails) continue;
      const std::string origin = change.earlier_file != nullptr ? " in " + change.earlier_file->path : "";
      fail("baseline", formatted("{}: {} grew from {}{} to {}, and {:g}% is allowed", change.subject(), change.figure,
                                 change.before, origin, change.after, 100 * threshold));
    }
  }

  void fail_on_warnings() {
    for (std::string& warning : std::exchange(verdict_.warnings, {})) fail("strict", std::move(warning));
  }

  Verdict take_verdict() { return std::move(verdict_); }

 private:
  /// A library that was built with -rdc has each kernel twice, linked and not.
  void fail(std::string_view gate, std::string message) {
    if (messages_.insert(message).second) verdict_.failures.push_back({gate, std::move(message)});
  }

  template <typename Visit>
  void for_each_kernel(const Visit& visit) const {
    for (const File& file : inventory_.files) {
      for (const Kernel& kernel : file.kernels) visit(file, kernel);
    }
  }

  /// One source file may have been built without the architecture. That is no failure, because libraries also have
  /// kernels that are meant for one GPU alone.
  void warn_of_gaps(const File& file, const image::Architecture& gpu) {
    std::map<std::string_view, const KernelName*> gaps;
    for (const Kernel& kernel : file.kernels) gaps.emplace(kernel.name->identity(), kernel.name);
    for (const Kernel& kernel : file.kernels) {
      const std::array candidates{kernel.target->as_image()};
      if (image::choose_image(candidates, gpu) != nullptr) gaps.erase(kernel.name->identity());
    }
    if (gaps.empty()) return;
    verdict_.warnings.push_back(formatted("{}: no code runs on {} for {}, such as {}", file.path, gpu.text(),
                                          counted(gaps.size(), "kernel"), gaps.begin()->second->text()));
  }

  const Inventory& inventory_;
  SizesByTarget sizes_;
  Verdict verdict_;
  std::set<std::string> messages_;  // Of the failures.
};

}  // namespace

Verdict judge(const Inventory& inventory, const Gates& gates) {
  Judge judge(inventory);
  for (const RequiredArchitecture& required : gates.architectures) judge.require_architecture(required);
  if (!gates.kernels.empty()) {
    if (gates.architectures.empty()) judge.require_kernels(gates.kernels, nullptr);
    for (const RequiredArchitecture& required : gates.architectures) judge.require_kernels(gates.kernels, &required);
  }
  if (gates.max_registers)
    judge.limit_figure("max-registers", &Figures::registers, "registers", *gates.max_registers, gates.architectures);
  if (gates.max_stack) {
    judge.limit_figure("max-stack", &Figures::stack, "bytes of stack", *gates.max_stack, gates.architectures);
    judge.warn_of_open_stacks();
  }
  if (gates.max_size) judge.limit_size(*gates.max_size);
  if (gates.baseline != nullptr) judge.limit_growth(*gates.baseline, gates.threshold);
  if (gates.is_strict) judge.fail_on_warnings();
  return judge.take_verdict();
}

}  // namespace cubin::audit
