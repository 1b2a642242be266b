// Decides which words of a record are pointers, and to which regions.
#include <set>

#include "capture/draft.hpp"
#include "support/error.hpp"

namespace cubin::capture {
namespace {

using record::Region;

constexpr std::uint64_t kWordBytes = sizeof(std::uint64_t);

/// The choices that a record leaves open.
struct Reading {
  /// Allocations lie back to back, so a pointer to the end of one, or to just before one, is within its neighbour.
  bool prefers_neighbours = false;
  bool has_textures = true;
  bool has_pointers_in_data = true;
  bool has_fixed_addresses = false;
};

constexpr std::array<Reading, 5> kReadings{{
    {},
    {.prefers_neighbours = true},
    {.has_textures = false},
    {.has_pointers_in_data = false},
    {.has_fixed_addresses = true},
}};

class Drafter {
 public:
  Drafter(const Recorded& recorded, const Reading& reading)
      : recorded_(recorded), record_(recorded.record), reading_(reading) {
    for (const Region& region : record_.regions) {
      lowest_ = std::min(lowest_, region.address);
      highest_ = std::max(highest_, region.end());
    }
  }

  Draft make() {
    for (std::size_t step = 0; step < record_.steps.size(); ++step) add_references(step);
    draft_.apply_signatures();
    for (const Region& region : record_.regions) {
      const bool is_changed = !region.after.empty() && region.after != region.before;
      if (is_changed || (region.kind == Region::Kind::variable ? !is_as_loaded(region) : reading_.has_fixed_addresses))
        buffer_for(region);
    }
    for (std::size_t index = 0; index < draft_.buffers.size() && reading_.has_pointers_in_data; ++index)
      add_targets(index);
    for (Buffer& buffer : draft_.buffers) {
      if (buffer.region != nullptr && buffer.region->after.empty() && !buffer.is_const)
        buffer.check = Buffer::Check::none;
    }
    return std::move(draft_);
  }

 private:
  void add_references(std::size_t step) {
    const auto add_transfer = [&](std::size_t argument, std::uint64_t address) {
      const Region* const region = region_at(address, step);
      if (region == nullptr) refuse("a fill or a copy is outside its regions");
      draft_.references.push_back({step, argument, 0, address, buffer_for(*region)});
    };
    if (const auto* const fill = std::get_if<record::Fill>(&record_.steps[step]))
      return add_transfer(0, fill->destination);
    if (const auto* const copy = std::get_if<record::Copy>(&record_.steps[step])) {
      add_transfer(0, copy->destination);
      return add_transfer(1, copy->source);
    }
    const auto& launch = std::get<record::Launch>(record_.steps[step]);
    for (std::size_t argument = 0; argument < launch.arguments.size(); ++argument)
      add_references(launch.arguments[argument], step, argument);
  }

  void add_references(ByteView bytes, std::size_t step, std::size_t argument) {
    const RecordedModule::Kernel& kernel = recorded_.kernels.at(step);
    const image::Parameter& parameter = kernel.signature.parameters[argument];
    if (parameter.kind == image::ParameterKind::floating) return;
    const bool may_be_texture = reading_.has_textures && kernel.may_read_textures &&
                                (parameter.kind != image::ParameterKind::integer || !parameter.has_cpp_type() ||
                                 parameter.declared_type == "unsigned long long");
    const auto word_at = [&](std::uint64_t position) { return read_at<std::uint64_t>(bytes, position, "a word"); };
    for (std::uint64_t position = 0; position + kWordBytes <= bytes.size(); ++position) {
      const std::uint64_t word = word_at(position);
      const std::uint64_t aligned = align_up(position, kWordBytes);
      const auto texture = std::ranges::find(record_.textures, word, &record::Texture::handle);
      const Region* const region = position == aligned ? region_meant_by(word, step) : region_at(word, step);
      if (position == aligned && may_be_texture && texture != record_.textures.end()) {
        draft_.references.push_back({step, argument, position, word, buffer_for(*texture)});
      } else if (region != nullptr && (position == aligned || aligned + kWordBytes > bytes.size() ||
                                       region_meant_by(word_at(aligned), step) == nullptr)) {
        draft_.references.push_back({step, argument, position, word, buffer_for(*region)});
      } else {
        continue;
      }
      position += kWordBytes - 1;
    }
  }

  /// A variable goes before the allocation that it lies in, and a graph's latest allocation before its earlier ones.
  [[nodiscard]] const Region* region_at(std::uint64_t address, std::size_t step) const {
    if (address < lowest_ || address >= highest_) return nullptr;
    const Region* best = nullptr;
    const auto rank = [](const Region& region) { return std::pair(region.kind, region.first_step); };
    for (const Region& region : record_.regions) {
      if (address - region.address < region.size && region.first_step <= step &&
          (best == nullptr || rank(region) > rank(*best)))
        best = &region;
    }
    return best;
  }

  [[nodiscard]] const Region* region_meant_by(std::uint64_t pointer, std::size_t step) const {
    const Region* const inside = region_at(pointer, step);
    if (inside == nullptr) {
      const Region* near = region_at(pointer - 1, step);
      for (std::uint64_t next = align_up(pointer, record::kAllocationAlignment);
           near == nullptr && next - pointer <= record::kMaxBias; next += record::kAllocationAlignment)
        near = region_at(next, step);
      return near;
    }
    if (!reading_.prefers_neighbours) return inside;
    const Region* const previous = region_at(inside->address - 1, step);
    const bool follows_its_start = previous != nullptr && !draft_.references.empty() &&
                                   draft_.buffers[draft_.references.back().buffer].region == previous &&
                                   draft_.references.back().value < pointer;
    if (pointer == inside->address && follows_its_start) return previous;
    const Region* const next = region_at(inside->end(), step);
    const bool is_near_end = pointer != inside->address && inside->end() - pointer < record::kAllocationAlignment;
    return is_near_end && next != nullptr ? next : inside;
  }

  void add_targets(std::size_t index) {
    const Buffer buffer = draft_.buffers[index];
    if (buffer.region == nullptr || !buffer.region->has_pointers) return;
    const std::optional<numeric::ElementType> type = buffer.declared_type;
    if (type && (is_float(*type) || size_of(*type) == 2 || size_of(*type) == 4)) return;
    std::set<std::uint64_t> bounds;  // Between two of these, all addresses are of the same region.
    for (const Region& region : record_.regions) bounds.insert({region.address, region.end(), region.end() + 1});
    std::set<std::uint64_t> starts;
    for (const Contents& contents : {buffer.before, buffer.after}) {
      if (!contents.is_file()) continue;
      const InputFile file(contents.path);
      for (std::uint64_t offset = 0; offset + kWordBytes <= file.bytes().size(); offset += kWordBytes) {
        const auto after = bounds.upper_bound(read_at<std::uint64_t>(file.bytes(), offset, "a word"));
        if (after != bounds.begin()) starts.insert(*std::prev(after));
      }
    }
    std::set<std::size_t> targets;
    for (const std::uint64_t address : starts) {
      const Region* region = region_at(address, record_.steps.size());
      if (region == nullptr) region = region_at(address - 1, record_.steps.size());
      if (region != nullptr) targets.insert(buffer_for(*region));
    }
    for (const std::size_t target : targets) draft_.buffers[target].is_const = false;
    draft_.buffers[index].targets.assign(targets.begin(), targets.end());
  }

  [[nodiscard]] bool is_as_loaded(const Region& variable) const {
    return (variable.after.empty() || variable.after == variable.before) &&
           recorded_.modules.at(variable.image)->starts_with(variable.symbol, variable.before);
  }

  std::size_t buffer_for(const Region& region) {
    const auto [place, is_new] = indexes_.try_emplace(&region, draft_.buffers.size());
    if (!is_new) return place->second;
    Buffer buffer{.region = &region, .address = region.address, .size = region.size};
    // What a graph's allocation held at first is unknown, and cannot have mattered.
    const std::string& before = region.before.empty() ? region.after : region.before;
    if (!before.empty()) buffer.before = Contents::stored(recorded_.store, before);
    buffer.after = region.after.empty() ? buffer.before : Contents::stored(recorded_.store, region.after);
    if (before.empty()) buffer.start = Buffer::Start::poison;
    if (buffer.is_variable() && is_as_loaded(region)) buffer.start = Buffer::Start::as_loaded;
    draft_.buffers.push_back(std::move(buffer));
    return place->second;
  }

  std::size_t buffer_for(const record::Texture& texture) {
    const auto [place, is_new] = indexes_.try_emplace(&texture, draft_.buffers.size());
    if (!is_new) return place->second;
    Buffer buffer{.texture = &texture, .declared_type = numeric::parse_type(texture.type)->element, .is_const = true};
    buffer.size = std::uint64_t{size_of(*buffer.declared_type)} * texture.channels;
    for (const std::uint64_t size : texture.shape) buffer.size *= size;
    buffer.before = buffer.after = Contents::stored(recorded_.store, texture.texels);
    draft_.buffers.push_back(std::move(buffer));
    return place->second;
  }

  const Recorded& recorded_;
  const record::Record& record_;
  const Reading& reading_;
  std::uint64_t lowest_ = ~std::uint64_t{0};  // Of all regions, as is the next.
  std::uint64_t highest_ = 0;
  Draft draft_{.recorded = &recorded_, .has_fixed_addresses = reading_.has_fixed_addresses};
  std::map<const void*, std::size_t> indexes_;  // Of the buffers, by their region or texture.
};

}  // namespace

std::vector<Draft> first_drafts(const Recorded& recorded) {
  std::vector<Draft> drafts;
  for (const Reading& reading : kReadings) {
    Draft draft = Drafter(recorded, reading).make();
    const auto is_same_buffer = [](const Buffer& a, const Buffer& b) {
      return a.region == b.region && a.targets == b.targets;
    };
    const auto is_same = [&](const Draft& other) {
      return other.has_fixed_addresses == draft.has_fixed_addresses && other.references == draft.references &&
             std::ranges::equal(other.buffers, draft.buffers, is_same_buffer);
    };
    if (std::ranges::none_of(drafts, is_same)) drafts.push_back(std::move(draft));
  }
  return drafts;
}

}  // namespace cubin::capture
