#include "capture/spec_text.hpp"

#include "capture/arguments.hpp"
#include "capture/element_types.hpp"
#include "spec/write_spec.hpp"

namespace cubin::capture {
namespace {

using Check = Buffer::Check;

/// The bits of an element of `size` bytes that repeats a pattern.
std::uint64_t repeated(std::uint64_t pattern, unsigned pattern_size, unsigned size) {
  pattern &= numeric::low_bits(static_cast<int>(8 * pattern_size));
  for (; pattern_size < size; pattern_size *= 2) pattern |= pattern << 8 * pattern_size;
  return pattern;
}

std::string hexadecimal(std::uint64_t address) { return formatted("{:#x}", address); }

JsonText extent(const record::Extent& sizes) {
  if (sizes[2] != 1) return json_list(sizes);
  return sizes[1] != 1 ? json_list(std::span(sizes).first(2)) : to_json(sizes[0]);
}

class SpecWriter {
 public:
  SpecWriter(const Draft& draft, const PlaceFile& place_file)
      : draft_(draft), recorded_(*draft.recorded), place_file_(place_file) {
    for (std::string& name : draft.names())
      declared_.push_back({std::move(name), element_type_of(draft, declared_.size())});
  }

  std::string write(const std::string& description) {
    JsonObject buffers;
    for (std::size_t index = 0; index < declared_.size(); ++index) {
      if (draft_.is_listed(index)) buffers.add(declared_[index].name, write_buffer(index));
    }
    JsonObject spec;
    spec.add("description", description);
    if (has_one_module()) spec.add("module", module(recorded_.modules.begin()->first));
    if (uses_tolerance_) spec.add("vars", JsonObject().add("tolerance", 0));
    spec.add("buffers", buffers).add("launches", write_steps());
    if (!assertions_.empty()) spec.add("assert", json_list(assertions_));
    return spec::write_spec(spec);
  }

 private:
  [[nodiscard]] bool has_one_module() const { return recorded_.modules.size() == 1; }

  [[nodiscard]] std::string module(const std::string& digest) const {
    const RecordedModule& module = *recorded_.modules.at(digest);
    return spec::escape_variables(place_file_(module.path(), module.extension()));
  }

  JsonObject write_buffer(std::size_t index) {
    const Buffer& buffer = draft_.buffers[index];
    const numeric::ElementType type = declared_[index].type;
    JsonObject json;
    json.add("type", name_of(type)).add("shape", shape_of(buffer, type));
    if (buffer.is_variable()) {
      const record::Region& variable = *buffer.region;
      json.add("symbol",
               spec::escape_variables(recorded_.modules.at(variable.image)->name_of_variable(variable.symbol)));
      if (!has_one_module()) json.add("module", module(variable.image));
    } else if (buffer.is(record::Region::Kind::pinned)) {
      json.add("memory", "pinned");
    } else if (draft_.has_fixed_addresses && buffer.region != nullptr) {
      json.add("address", hexadecimal(buffer.address));
    }
    if (buffer.start == Buffer::Start::before) json.add("init", write_contents(buffer.before, index));
    if (buffer.is_expected()) write_expectation(index, json);
    if (buffer.check == Check::none && buffer.start == Buffer::Start::before) json.add("mutable", true);
    if (buffer.check != Check::exact && buffer.is_changed() && !draft_.is_raw) demand_change(index);
    return json;
  }

  static JsonText shape_of(const Buffer& buffer, numeric::ElementType type) {
    if (buffer.texture == nullptr) return to_json(buffer.size / size_of(type));
    std::vector<std::uint64_t> shape = buffer.texture->shape;
    if (buffer.texture->channels != 1) shape.push_back(buffer.texture->channels);
    return json_list(shape);
  }

  [[nodiscard]] JsonText write_contents(const Contents& contents, std::size_t index) const {
    const numeric::ElementType type = declared_[index].type;
    if (!contents.is_file()) return write_numbers(type, contents.read(0, size_of(type))).value();
    if (const std::optional<JsonText> list = as_short_list(contents, index)) return *list;
    JsonObject file;
    file.add("file", spec::escape_variables(place_file_(contents.path, ".bin")));
    JsonObject pointers;
    for (const std::size_t target : draft_.buffers[index].targets)
      pointers.add(declared_[target].name, hexadecimal(draft_.buffers[target].address));
    if (!draft_.buffers[index].targets.empty()) file.add("pointers", pointers);
    return to_json(file);
  }

  [[nodiscard]] std::optional<JsonText> as_short_list(const Contents& contents, std::size_t index) const {
    constexpr std::uint64_t kMaxListed = 4;
    const Buffer& buffer = draft_.buffers[index];
    const numeric::ElementType type = declared_[index].type;
    if (buffer.size > kMaxListed * size_of(type) || !buffer.targets.empty()) return std::nullopt;
    return write_numbers(type, contents.read(0, buffer.size));
  }

  void write_expectation(std::size_t index, JsonObject& json) {
    const Buffer& buffer = draft_.buffers[index];
    json.add("expect", write_contents(buffer.after, index));
    if (buffer.check == Check::any_order) json.add("order", "any");
    if (!is_float(declared_[index].type)) return;
    uses_tolerance_ = true;
    const std::string rtol =
        buffer.tolerance != 0 ? formatted("max(tolerance, {:.1g})", buffer.tolerance) : "tolerance";
    const std::string atol = formatted("{} * {:.2g}", rtol, typical_magnitude(buffer, declared_[index].type));
    json.add("tolerance", JsonObject().add("rtol", rtol).add("atol", atol));
  }

  /// So that an empty kernel fails, however loosely the buffer is checked.
  void demand_change(std::size_t index) {
    const auto& [name, type] = declared_[index];
    assertions_.push_back(formatted("any(final.{0}[k] != {0}[k]{1} for k in range({2}))", name,
                                    is_float(type) ? formatted(" and not isnan(final.{}[k])", name) : "",
                                    draft_.buffers[index].size / size_of(type)));
  }

  [[nodiscard]] JsonText write_steps() const {
    std::vector<JsonObject> steps;
    if (draft_.cleared) {
      const auto& [name, type] = declared_[draft_.cleared->first];
      steps.emplace_back().add("fill", name).add("value", 0).add("offset", draft_.cleared->second / size_of(type));
    }
    for (std::size_t step = 0; step < recorded_.record.steps.size(); ++step)
      steps.push_back(std::visit([&](const auto& it) { return write_step(it, step); }, recorded_.record.steps[step]));
    return json_list(steps);
  }

  [[nodiscard]] JsonObject write_step(record::Launch launch, std::size_t step) const {
    const RecordedModule::Kernel& kernel = recorded_.kernels.at(step);
    const image::LaunchConstraints& constraints = kernel.signature.constraints;
    if (constraints.grid_counts_clusters) {
      launch.block = constraints.required_block.value_or(launch.block);
      launch.cluster = constraints.required_cluster.value_or(record::Extent{1, 1, 1});
      for (std::size_t axis = 0; axis < launch.grid.size(); ++axis) launch.grid[axis] *= launch.cluster[axis];
    }
    JsonObject json;
    json.add("kernel", spec::escape_variables(kernel.name));
    if (!has_one_module()) json.add("module", module(launch.image));
    json.add("grid", extent(launch.grid)).add("block", extent(launch.block));
    if (image::volume_of(launch.cluster) > (constraints.needs_cluster ? 0 : 1))
      json.add("cluster", extent(launch.cluster));
    if (launch.shared_bytes != 0) json.add("shared", launch.shared_bytes);
    if (launch.is_cooperative) json.add("cooperative", true);
    if (launch.is_dependent) json.add("dependent", true);
    return json.add("args", write_arguments(draft_, step, declared_));
  }

  [[nodiscard]] JsonObject write_step(const record::Fill& fill, std::size_t step) const {
    const auto [buffer, offset] = place_of(step, 0);
    const unsigned size = size_of(buffer.type);
    JsonObject json;
    json.add("fill", buffer.name).add("value", repeated(fill.value, fill.element_size, size));
    if (offset != 0) json.add("offset", offset);
    return json.add("count", fill.size / size);
  }

  [[nodiscard]] JsonObject write_step(const record::Copy& copy, std::size_t step) const {
    const auto [destination, destination_offset] = place_of(step, 0);
    const auto [source, source_offset] = place_of(step, 1);
    JsonObject json;
    json.add("copy", source.name).add("to", destination.name);
    if (source_offset != 0) json.add("offset", source_offset);
    if (destination_offset != 0) json.add("to_offset", destination_offset);
    return json.add("count", copy.size / size_of(source.type));
  }

  /// The buffer of a fill or a copy, and the offset in its elements.
  [[nodiscard]] std::pair<Declared, std::uint64_t> place_of(std::size_t step, std::size_t argument) const {
    const Reference& reference = draft_.references_in(step, argument).front();
    const Declared& buffer = declared_[reference.buffer];
    return {buffer, (reference.value - draft_.buffers[reference.buffer].address) / size_of(buffer.type)};
  }

  const Draft& draft_;
  const Recorded& recorded_;
  const PlaceFile& place_file_;
  std::vector<Declared> declared_;
  std::vector<std::string> assertions_;
  bool uses_tolerance_ = false;
};

}  // namespace

std::string spec_text(const Draft& draft, const std::string& description, const PlaceFile& place_file) {
  return SpecWriter(draft, place_file).write(description);
}

}  // namespace cubin::capture
