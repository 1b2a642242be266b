#include "audit/text_report.hpp"

#include <algorithm>
#include <utility>

#include "audit/summary.hpp"
#include "report/table.hpp"

namespace cubin::audit {
namespace {

using report::Table;
using Row = std::vector<std::string>;

constexpr Table::Alignment kRight = Table::Alignment::right;

/// "384 B", "11.7 KiB"
std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return formatted("{} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return formatted("{:.1f} {}", size, kUnits.at(unit));
}

std::string size_or_blank(std::uint64_t bytes) { return bytes != 0 ? size_text(bytes) : ""; }
std::string figure_text(const Figure& figure) { return figure ? std::to_string(*figure) : ""; }

/// A title and a table of the first `top` items. Nothing if there are none.
template <typename Item, typename MakeRow>
std::string ranking(std::string_view title, const std::vector<Item>& items, std::size_t top,
                    const std::vector<Table::Column>& columns, const MakeRow& make_row) {
  if (items.empty() || top == 0) return "";
  Table table(columns);
  for (const Item& item : std::span(items).first(std::min(top, items.size()))) table.add_row(make_row(item));
  return formatted("\n{}{}\n{}", title, top < items.size() ? formatted(" ({} of {})", top, items.size()) : "",
                   table.text("  "));
}

template <typename Item>
std::uint64_t total_repeated(const std::vector<Item>& items) {
  std::uint64_t total = 0;
  for (const Item& item : items) total += item.repeated_size;
  return total;
}

std::string architectures_text(const Inventory& inventory) {
  Table table({{"Arch"},
               {"Kind"},
               {"Images", kRight},
               {"Kernels", kRight},
               {"Stored", kRight},
               {"Unpacked", kRight},
               {"Code", kRight},
               {"Debug", kRight}});
  const auto add_row = [&](std::string architecture, std::string_view kind, const Sizes& sizes) {
    table.add_row({std::move(architecture), std::string(kind), std::to_string(sizes.images),
                   sizes.kernels != 0 ? std::to_string(sizes.kernels) : "", size_text(sizes.stored),
                   size_text(sizes.unpacked), size_or_blank(sizes.code), size_or_blank(sizes.debug)});
  };
  Sizes total;
  for (const auto& [target, sizes] : inventory.sizes()) {
    add_row(target.architecture.text(), name_of(target.kind), sizes);
    total += sizes;
  }
  if (inventory.stored() > total.stored)
    table.add_row({"Headers", "", "", "", size_text(inventory.stored() - total.stored), "", "", ""});
  total.stored = inventory.stored();
  add_row("Total", "", total);
  return "GPU code\n" + table.text("  ");
}

std::string files_text(const Inventory& inventory, std::size_t top) {
  std::vector<const File*> files;
  files.reserve(inventory.files.size());
  for (const File& file : inventory.files) files.push_back(&file);
  std::stable_sort(files.begin(), files.end(), [](const File* a, const File* b) { return a->stored > b->stored; });
  return ranking("Files", files, top, {{"GPU code", kRight}, {"Of", kRight}, {"File"}}, [](const File* file) {
    return Row{size_text(file->stored), size_text(file->size), file->path};
  });
}

std::string largest_text(const std::vector<KernelSummary>& kernels, std::size_t top) {
  const auto make_row = [](const KernelSummary& kernel) {
    const Figures& most = kernel.most;
    return Row{size_text(kernel.code_size), std::to_string(kernel.images),
               figure_text(most.registers), figure_text(most.stack) + (kernel.is_stack_minimum ? "+" : ""),
               figure_text(most.shared),    figure_text(most.spills),
               kernel.name->text()};
  };
  return ranking("Largest kernels", kernels, top,
                 {{"Code", kRight},
                  {"Images", kRight},
                  {"Registers", kRight},
                  {"Stack", kRight},
                  {"Shared", kRight},
                  {"Spills", kRight},
                  {"Kernel"}},
                 make_row);
}

std::string places_text(std::span<const IdenticalImages::Place> places) {
  constexpr std::size_t kMaxListed = 3;
  const File* previous = nullptr;
  const auto place_text = [&](const IdenticalImages::Place& place) {
    const bool is_same_file = std::exchange(previous, place.file) == place.file;
    return is_same_file ? formatted("#{}", place.number) : formatted("{} #{}", place.file->path, place.number);
  };
  return joined_up_to(kMaxListed, places, ", ", place_text);
}

std::string identical_images_text(const std::vector<IdenticalImages>& groups, std::size_t top) {
  return ranking(formatted("Identical images, which repeat {} as stored", size_text(total_repeated(groups))), groups,
                 top, {{"Repeated", kRight}, {"Repeats", kRight}, {"Image"}, {"Where"}},
                 [](const IdenticalImages& group) {
                   return Row{size_text(group.repeated_size), std::to_string(group.places.size() - 1),
                              group.target->text(), places_text(group.places)};
                 });
}

std::string identical_kernels_text(const std::vector<KernelSummary>& kernels, std::size_t top) {
  return ranking(formatted("Identical kernels, which repeat {} of code", size_text(total_repeated(kernels))), kernels,
                 top, {{"Repeated", kRight}, {"Repeats", kRight}, {"Kernel"}}, [](const KernelSummary& kernel) {
                   return Row{size_text(kernel.repeated_size), std::to_string(kernel.repeats), kernel.name->text()};
                 });
}

/// A list for each kind of change, so that much growth does not hide what went.
std::string changes_text(const std::vector<Change>& changes, std::size_t top) {
  using enum Change::Kind;
  if (changes.empty()) return "\nNothing grew, appeared or went since the baseline\n";
  std::string text;
  for (const Change::Kind kind : {grew, appeared, went}) {
    std::vector<const Change*> chosen;
    for (const Change& change : changes) {
      if (change.kind == kind) chosen.push_back(&change);
    }
    text +=
        ranking(formatted("What {} since the baseline", name_of(kind)), chosen, top,
                {{"Figure"}, {"Before", kRight}, {"After", kRight}, {"Gate"}, {"Of"}}, [kind](const Change* change) {
                  return Row{std::string(change->figure), kind != appeared ? std::to_string(change->before) : "",
                             kind != went ? std::to_string(change->after) : "", change->fails ? "fails" : "",
                             change->subject()};
                });
  }
  return text;
}

}  // namespace

std::string text_report(const Inventory& inventory, const Verdict& verdict, std::size_t top) {
  std::vector<KernelSummary> kernels = largest_kernels(inventory);
  std::string text = architectures_text(inventory) + files_text(inventory, top) + largest_text(kernels, top);
  text += identical_images_text(identical_images(inventory), top);
  text += identical_kernels_text(repeated_kernels(std::move(kernels)), top);
  if (verdict.changes) text += changes_text(*verdict.changes, top);
  return text;
}

}  // namespace cubin::audit
