#include "report/best.hpp"

#include <algorithm>

#include "report/table.hpp"
#include "report/timing_table.hpp"

namespace cubin::report {
namespace {

std::string describe_runner_up(const Ranking& ranking) {
  if (ranking.candidates.size() < 2) return "";
  const Figures& best = ranking.candidates[0].figures;
  const Ranking::Candidate& next = ranking.candidates[1];
  const double lead = next.figures.cold_us / best.cold_us - 1;
  return formatted("{}: {:.1f}% slower{}", spec::describe(next.tuned), 100 * lead,
                   lead > std::max(best.noise, next.figures.noise) ? "" : ", within the noise");
}

}  // namespace

void Rankings::add(const spec::Settings& settings, const Result& result) {
  spec::Settings tuned;
  spec::Settings fixed;
  for (const auto& setting : settings) (tuned_names_.contains(setting.first) ? tuned : fixed).insert(setting);
  if (tuned.empty()) return;
  const auto [entry, is_new] = indexes_.try_emplace({result.spec, spec::describe(fixed)}, rankings_.size());
  if (is_new) rankings_.push_back({result.spec, std::move(fixed)});
  if (result.status != Status::pass || result.timings.empty()) return;

  std::vector<Ranking::Candidate>& candidates = rankings_[entry->second].candidates;
  const Figures& figures = result.timings.back().own;
  const auto is_as_quick = [&](const Ranking::Candidate& other) { return other.figures.cold_us <= figures.cold_us; };
  candidates.insert(std::partition_point(candidates.begin(), candidates.end(), is_as_quick),
                    {result.name, std::move(tuned), figures});
}

std::string table_of(const std::vector<Ranking>& rankings) {
  constexpr Table::Alignment kRight = Table::Alignment::right;
  Table table({{"Spec"}, {"For"}, {"Best"}, {"Cold us", kRight}, {"Hot us", kRight}, {"Next"}});
  for (const Ranking& ranking : rankings) {
    const Ranking::Candidate* const best = ranking.candidates.empty() ? nullptr : &ranking.candidates.front();
    const Figures figures = best != nullptr ? best->figures : Figures();
    table.add_row({ranking.spec, spec::describe(ranking.fixed),
                   best != nullptr ? spec::describe(best->tuned) : "none passed", figure(figures.cold_us),
                   figure(figures.hot_us), describe_runner_up(ranking)});
  }
  return table.text();
}

}  // namespace cubin::report
