#include "record/record.hpp"

#include <nlohmann/json.hpp>

#include "numeric/type_names.hpp"
#include "record/store.hpp"
#include "support/error.hpp"

// nlohmann/json finds these by their names and namespace.
namespace cubin::record {

// NOLINTBEGIN(readability-identifier-naming, modernize-avoid-c-arrays)
NLOHMANN_JSON_SERIALIZE_ENUM(Region::Kind, {{Region::Kind::device, "device"},
                                            {Region::Kind::pinned, "pinned"},
                                            {Region::Kind::variable, "variable"},
                                            {Region::Kind::graph, "graph"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Record::Outcome, {{Record::Outcome::unfinished, "unfinished"},
                                               {Record::Outcome::finished, "finished"},
                                               {Record::Outcome::faulted, "faulted"},
                                               {Record::Outcome::left_out, "left_out"},
                                               {Record::Outcome::failed, "failed"}})
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, image, symbol, grid, block, cluster, shared_bytes, is_cooperative,
                                   is_dependent, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fill, destination, size, value, element_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, destination, source, size)

inline void to_json(nlohmann::json& json, const Step& step) {
  std::visit([&](const auto& alternative) { json = alternative; }, step);
}

inline void from_json(const nlohmann::json& json, Step& step) {
  step = json.contains("symbol")   ? Step(json.get<Launch>())
         : json.contains("source") ? Step(json.get<Copy>())
                                   : Step(json.get<Fill>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, kind, address, size, image, symbol, first_step, before, after, has_pointers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Texture, handle, type, shape, channels, is_layered, is_linear_memory,
                                   has_normalized_coordinates, filters_linearly, reads_normalized, address_modes,
                                   texels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, symbol, is_graph, skipped, outcome, reason, gpu, sm, steps, regions,
                                   textures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kernels, skip, count, max_bytes, timeout, only_lists, cupti_candidates)

namespace {

constexpr int kVersion = 1;
constexpr std::uint64_t kMaxRegionBytes = std::uint64_t{1} << 44;

template <typename Value>
std::string write_versioned(const Value& value) {
  nlohmann::json json = value;
  json["version"] = kVersion;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

/// nlohmann would cast a float to an integer field, which is undefined if it does not fit.
void check_has_no_floats(const nlohmann::json& root) {
  for (std::vector waiting{&root}; !waiting.empty();) {
    const nlohmann::json& value = *waiting.back();
    waiting.pop_back();
    if (value.is_number_float()) refuse("damaged: {} is not an integer", value.dump());
    if (value.is_structured())
      std::ranges::transform(value, std::back_inserter(waiting), [](auto& item) { return &item; });
  }
}

template <typename Value>
Value read_versioned(std::string_view text) try {
  const nlohmann::json json = nlohmann::json::parse(text);
  if (std::is_same_v<Value, Record>) check_has_no_floats(json);
  if (const int version = json.at("version").get<int>(); version != kVersion)
    unsupported("it has version {}, but only version {} is known", version, kVersion);
  return json.get<Value>();
} catch (const nlohmann::json::exception& error) {
  refuse("damaged: {}", error.what());
}

/// A digest names a file, so it must not be a path.
void check_digest(const std::string& digest) {
  if (!is_digest(digest)) refuse("damaged: `{}` is not a digest", digest);
}

void check_step(const Step& step) {
  if (const auto* const launch = std::get_if<Launch>(&step)) check_digest(launch->image);
  const auto* const fill = std::get_if<Fill>(&step);
  if (fill != nullptr && (fill->element_size > sizeof fill->value || !std::has_single_bit(fill->element_size)))
    refuse("damaged: a fill has elements of {} bytes", fill->element_size);
}

void check_region(const Region& region) {
  constexpr std::uint64_t kMaxAddress = std::uint64_t{1} << 57;
  if (region.address > kMaxAddress || region.size > kMaxRegionBytes || region.size == 0)
    refuse("damaged: a region has {} bytes at {:#x}", region.size, region.address);
  if (region.kind == Region::Kind::variable) check_digest(region.image);
  if (region.kind != Region::Kind::graph || !region.before.empty()) check_digest(region.before);
  if (!region.after.empty()) check_digest(region.after);
}

void check_texture(const Texture& texture) {
  check_digest(texture.texels);
  if (!numeric::parse_type(texture.type)) refuse("damaged: a texture has the type `{}`", texture.type);
  double elements = texture.channels;
  for (const std::uint64_t size : texture.shape) elements *= static_cast<double>(size);
  if (!(elements >= 1 && elements <= kMaxRegionBytes)) refuse("damaged: a texture has {:g} elements", elements);
}

/// Parsed JSON takes many times the memory of its text, and lists and objects take the most.
void check_length(std::string_view text) {
  constexpr std::size_t kMaxBytes = std::size_t{64} << 20;
  constexpr std::ptrdiff_t kMaxBrackets = 2'000'000;
  if (text.size() > kMaxBytes || std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMaxBrackets)
    refuse("a record may have at most 64 MiB, and 2,000,000 lists and objects");
}

}  // namespace

std::string to_text(const Record& record) { return write_versioned(record); }
std::string to_text(const Request& request) { return write_versioned(request); }

Record parse_record(std::string_view text) {
  check_length(text);
  auto record = read_versioned<Record>(text);
  if (record.regions.size() > kMaxRegions) refuse("damaged: it has more than {} regions", kMaxRegions);
  for (const Step& step : record.steps) check_step(step);
  for (const Region& region : record.regions) check_region(region);
  for (const Texture& texture : record.textures) check_texture(texture);
  return record;
}

Request parse_request(std::string_view text) { return read_versioned<Request>(text); }

}  // namespace cubin::record
