// A kernel is matched by its name and target, whatever file it is in, since files are renamed from release to release.
// One name may stand for several kernels, as static ones do. Those are matched within files of the same name first, and
// then by rank, so that a large one does not hide the growth of a small one.
//
// A target that has replaced another for the same GPU, as sm_90a may replace sm_90, is compared with that one.
#include "audit/baseline.hpp"

#include <algorithm>

namespace cubin::audit {
namespace {

/// A total may always grow by this much, so that a small library can gain a kernel.
constexpr std::uint64_t kFreeTotalGrowth = std::uint64_t{64} << 10;

struct Occurrence {
  const File* file;
  const Kernel* kernel;

  [[nodiscard]] std::string_view file_name() const {
    return std::string_view(file->path).substr(file->path.rfind('/') + 1);
  }
};

/// The kernels of one name and target.
struct Counterparts {
  std::vector<Occurrence> before;
  std::vector<Occurrence> after;
};

/// Largest first, with one for each copy.
std::vector<std::uint32_t> values_of(std::span<const Occurrence> occurrences, Figure Figures::*figure) {
  constexpr std::uint32_t kMostCopies = 256;  // A baseline may claim any number.
  std::vector<std::uint32_t> values;
  for (const auto& [file, kernel] : occurrences) {
    if (const Figure& value = kernel->figures.*figure)
      values.insert(values.end(), std::min(kernel->copies, kMostCopies), *value);
  }
  std::sort(values.rbegin(), values.rend());
  return values;
}

/// The target without its suffix or its features: sm_90 for sm_90a, and gfx90a for gfx90a:xnack-.
Target plain_form_of(const Target& target) {
  const image::Architecture& architecture = target.architecture;
  return {{.sm = architecture.sm, .gfx = std::string(container::amd_processor(architecture.gfx))}, target.kind};
}

/// For each old target that is still there or has been replaced, the new one.
std::map<Target, Target> find_successors(const SizesByTarget& before, const SizesByTarget& after) {
  std::multimap<Target, Target> added;  // By their plain forms.
  for (const auto& [target, sizes] : after) {
    if (!before.contains(target)) added.emplace(plain_form_of(target), target);
  }
  std::map<Target, Target> successors;
  for (const auto& [target, sizes] : before) {
    if (after.contains(target)) {
      successors.emplace(target, target);
    } else if (const auto replacement = added.extract(plain_form_of(target))) {
      successors.emplace(target, replacement.mapped());
    }
  }
  return successors;
}

class Comparison {
 public:
  explicit Comparison(double threshold) : threshold_(threshold) {}

  void compare_totals(const Inventory& before, const Inventory& after) {
    add_growth({.figure = "stored_size", .before = before.stored(), .after = after.stored()}, kFreeTotalGrowth);
    const SizesByTarget old_sizes = before.sizes();
    const SizesByTarget new_sizes = after.sizes();
    for (const auto& [old, now] : find_successors(old_sizes, new_sizes)) {
      compared_as_[old] = compared_as_[now] = now;
      add_growth({Change::Kind::grew, now, nullptr, "size", old_sizes.at(old).unpacked, new_sizes.at(now).unpacked},
                 kFreeTotalGrowth);
    }
    for (const auto& [target, sizes] : old_sizes) {
      if (!compared_as_.contains(target))
        changes_.push_back({Change::Kind::went, target, nullptr, "size", sizes.unpacked, 0});
    }
    for (const auto& [target, sizes] : new_sizes) {
      if (!compared_as_.contains(target))
        changes_.push_back({Change::Kind::appeared, target, nullptr, "size", 0, sizes.unpacked});
    }
  }

  /// Leaves out the kernels of a target that appeared or went as a whole.
  void compare_kernels(const Inventory& before, const Inventory& after) {
    std::map<std::pair<std::string_view, Target>, Counterparts> all;
    for (const auto& [inventory, side] : {std::pair(&before, &Counterparts::before), {&after, &Counterparts::after}}) {
      for (const File& file : inventory->files) {
        for (const Kernel& kernel : file.kernels) {
          if (const auto target = compared_as_.find(*kernel.target); target != compared_as_.end())
            (all[{kernel.name->identity(), target->second}].*side).push_back({&file, &kernel});
        }
      }
    }
    for (const auto& [key, kernels] : all) {
      const Kernel& any = *(kernels.after.empty() ? kernels.before : kernels.after).front().kernel;
      const std::uint64_t size = any.figures.code_size.value_or(0);
      if (kernels.before.empty()) {
        changes_.push_back({Change::Kind::appeared, *any.target, any.name, "code_size", 0, size});
      } else if (kernels.after.empty()) {
        changes_.push_back({Change::Kind::went, *any.target, any.name, "code_size", size, 0});
      } else {
        compare_by_file(kernels);
      }
    }
  }

  std::vector<Change> take_changes() {
    std::stable_sort(changes_.begin(), changes_.end(), [](const Change& a, const Change& b) {
      const auto order = [](const Change& change) {
        return std::tuple(!change.fails, change.kernel != nullptr, change.kind);
      };
      return order(a) < order(b);
    });
    return std::move(changes_);
  }

 private:
  void compare_by_file(const Counterparts& kernels) {
    std::map<std::string_view, Counterparts> by_file;
    for (const Occurrence& each : kernels.before) by_file[each.file_name()].before.push_back(each);
    for (const Occurrence& each : kernels.after) by_file[each.file_name()].after.push_back(each);
    Counterparts moved;
    for (const auto& [file_name, in_file] : by_file) {
      if (!in_file.before.empty() && !in_file.after.empty()) {
        compare_by_rank(in_file);
        continue;
      }
      moved.before.insert(moved.before.end(), in_file.before.begin(), in_file.before.end());
      moved.after.insert(moved.after.end(), in_file.after.begin(), in_file.after.end());
    }
    compare_by_rank(moved);
  }

  /// If there are more than before, the largest count as new; if fewer, the smallest count as gone. So growth is
  /// reported only where no matching would avoid it.
  void compare_by_rank(const Counterparts& kernels) {
    if (kernels.after.empty()) return;
    const Occurrence& first = kernels.after.front();
    Change change{Change::Kind::grew, *first.kernel->target, first.kernel->name};
    if (first.file == kernels.after.back().file) change.file = first.file;
    if (!kernels.before.empty() && kernels.before.front().file == kernels.before.back().file &&
        kernels.before.front().file_name() != first.file_name())
      change.earlier_file = kernels.before.front().file;
    for (const auto& [name, figure] : kFigures) {
      const std::vector<std::uint32_t> before = values_of(kernels.before, figure);
      const std::vector<std::uint32_t> after = values_of(kernels.after, figure);
      const std::size_t count = std::min(before.size(), after.size());
      std::set<std::pair<std::uint32_t, std::uint32_t>> pairs;
      for (std::size_t rank = 0; rank < count; ++rank) pairs.emplace(before[rank], after[after.size() - count + rank]);
      for (const auto& [then, now] : pairs) {
        std::tie(change.figure, change.before, change.after) = std::tie(name, then, now);
        add_growth(change, 0);
      }
    }
  }

  void add_growth(Change change, std::uint64_t free_growth) {
    if (change.after <= change.before) return;
    const std::uint64_t growth = change.after - change.before;
    // A quotient that equals the threshold also rounds to it, which a product need not.
    change.fails =
        growth > free_growth &&
        (change.before == 0 || static_cast<double>(growth) / static_cast<double>(change.before) > threshold_);
    changes_.push_back(std::move(change));
  }

  double threshold_;
  std::map<Target, Target> compared_as_;  // The new target, for each on either side that has a counterpart.
  std::vector<Change> changes_;
};

}  // namespace

std::string Change::subject() const {
  if (!target) return "all GPU code";
  if (kernel == nullptr) return target->text();
  return formatted("{}{}: {}", file != nullptr ? file->path + ": " : "", target->text(), kernel->text());
}

std::string_view name_of(Change::Kind kind) {
  constexpr std::array kNames{"grew", "appeared", "went"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<Change> compare(const Inventory& before, const Inventory& after, double threshold) {
  Comparison comparison(threshold);
  comparison.compare_totals(before, after);
  comparison.compare_kernels(before, after);
  return comparison.take_changes();
}

}  // namespace cubin::audit
