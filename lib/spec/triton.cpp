#include "spec/triton.hpp"

#include <filesystem>

#include "json/value.hpp"

namespace cubin::spec {
namespace {

std::uint64_t read_count(const Json& value, std::string_view key) {
  const std::optional<numeric::Integer> whole =
      value.kind == Json::Kind::number ? numeric::to_whole(value.number) : std::nullopt;
  if (!whole || *whole < 0 || *whole > 0x7fffffff) refuse_type(value, key, "a count");
  return whole->wrapped();
}

/// Treats null like an absent key: Triton's releases differ in which keys they write, and write null for unused ones.
const Json* given(const Json& root, std::string_view key) {
  const Json* const value = root.find(key);
  return value != nullptr && value->kind != Json::Kind::null ? value : nullptr;
}

TritonLaunch::Descriptor read_tma_layout(const Json& value) {
  if (value.kind != Json::Kind::object) refuse_type(value, "tensordesc_meta", "an object");
  const auto required = [&](std::string_view key) -> const Json& {
    if (given(value, key) == nullptr) refuse_at(value.where, "this descriptor lacks {}", key);
    return *value.find(key);
  };
  TritonLaunch::Descriptor descriptor;
  for (const Json& size : as_list(required("block_size"), "block_size"))
    descriptor.box.push_back(read_count(size, "block_size"));
  constexpr std::array kSwizzleBytes{0, 32, 64, 128};  // Indexed by CUtensorMapSwizzle.
  const std::uint64_t swizzle = read_count(required("swizzle"), "swizzle");
  if (swizzle >= kSwizzleBytes.size()) refuse_type(required("swizzle"), "swizzle", "0 to 3");
  descriptor.swizzle_bytes = kSwizzleBytes.at(swizzle);
  descriptor.element_bytes = read_count(required("elem_size"), "elem_size");
  descriptor.has_padded_fp4 =
      given(value, "fp4_padded") != nullptr && read_boolean(required("fp4_padded"), "fp4_padded");
  return descriptor;
}

}  // namespace

TritonLaunch read_triton_metadata(const InputFile& file) {
  const Json root = parse_json(file, JsonLimits::spec);
  if (given(root, "num_warps") == nullptr || given(root, "shared") == nullptr) {
    refuse_at(root.where, "this is not Triton's metadata: it lacks num_warps or shared");
  }
  const auto count = [&](const std::string& key, std::uint64_t otherwise) {
    const Json* const value = given(root, key);
    return value != nullptr ? read_count(*value, key) : otherwise;
  };
  const auto flag = [&](std::string_view key) {
    return given(root, key) != nullptr && read_boolean(*root.find(key), key);
  };

  TritonLaunch launch{.path = file.path(),
                      .kernel = given(root, "name") != nullptr ? read_text(*root.find("name"), "name").value : "",
                      .block_threads = count("num_warps", 0) * count("warp_size", 32),
                      .shared_bytes = count("shared", 0),
                      .cluster = {count("num_ctas", 1), 1, 1},
                      .cooperative = flag("launch_cooperative_grid"),
                      .dependent = flag("launch_pdl")};
  if (const Json* const sizes = given(root, "cluster_dims")) {
    if (as_list(*sizes, "cluster_dims").size() != 3) refuse_type(*sizes, "cluster_dims", "three counts");
    for (std::size_t axis = 0; axis < 3; ++axis)
      launch.cluster.at(axis) = read_count(sizes->items[axis], "cluster_dims");
  }
  if (launch.block_threads == 0) refuse_at(root.where, "the metadata gives a block of no threads");
  // On AMD GPUs, Triton passes a null global_scratch argument that the metadata does not mention.
  const Json* const backend = given(root, "backend_name");
  const bool has_scratch_arguments =
      given(root, "triton_version") != nullptr || root.find("profile_scratch_size") != nullptr;
  if (backend != nullptr && backend->text == "hip" && has_scratch_arguments &&
      root.find("global_scratch_size") == nullptr)
    launch.scratch.push_back({"global_scratch", 0, 1});
  for (const std::string name : {"global_scratch", "profile_scratch"}) {
    if (root.find(name + "_size") != nullptr)
      launch.scratch.push_back({name, count(name + "_size", 0), count(name + "_align", 1)});
  }
  if (const Json* const list = given(root, "tensordesc_meta");
      list != nullptr && (backend == nullptr || backend->text != "hip")) {
    for (const Json& descriptor : as_list(*list, "tensordesc_meta"))
      launch.descriptors.push_back(read_tma_layout(descriptor));
  }
  return launch;
}

std::optional<std::string> triton_metadata_beside(const std::string& image_path) {
  try {
    return read_triton_metadata(InputFile(std::filesystem::path(image_path).replace_extension(".json"))).path;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cubin::spec
