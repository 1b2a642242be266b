// What the recorder saves of one launch, in the terms of the process that made it: raw arguments and real addresses.
// Contents and images are named by their digests (store.hpp).
#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "support/bytes.hpp"

namespace cubin::record {

using Extent = std::array<std::uint32_t, 3>;

/// How far before its buffer a pointer may point, and still be taken for a pointer to it.
inline constexpr std::uint64_t kMaxBias = 4096;
/// The alignment of every allocation.
inline constexpr std::uint64_t kAllocationAlignment = 256;
inline constexpr std::size_t kMaxRegions = 4096;

struct Launch {
  std::string image;
  std::string symbol;
  Extent grid{};
  Extent block{};
  Extent cluster{};  ///< Zeros if it has none.
  std::uint32_t shared_bytes = 0;
  bool is_cooperative = false;
  bool is_dependent = false;
  std::vector<Bytes> arguments{};
};

/// A graph's memset node.
struct Fill {
  std::uint64_t destination = 0;
  std::uint64_t size = 0;
  std::uint32_t value = 0;
  std::uint32_t element_size = 1;
};

/// A graph's memcpy node.
struct Copy {
  std::uint64_t destination = 0;
  std::uint64_t source = 0;
  std::uint64_t size = 0;
};

using Step = std::variant<Launch, Fill, Copy>;

/// An allocation or a variable that the steps may reach.
struct Region {
  enum class Kind : std::uint8_t {
    device,
    pinned,
    variable,
    graph,  ///< A node of the graph allocates it. It has no contents before the launch, nor after it if one frees it.
  };

  Kind kind = Kind::device;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string image{};  ///< A variable's, as is the symbol.
  std::string symbol{};
  std::uint64_t first_step = 0;  ///< A graph may allocate the same addresses again for later steps.
  std::string before{};          ///< Empty if unknown, as `after` is.
  std::string after{};
  bool has_pointers = false;  ///< Some word of its contents looks like an address in a region.

  [[nodiscard]] std::uint64_t end() const { return address + size; }
};

/// A texture object whose handle is among the arguments. Its members have a spec's words.
struct Texture {
  std::uint64_t handle = 0;
  std::string type{};
  std::vector<std::uint64_t> shape{};  ///< In texels, outermost axis first.
  std::uint32_t channels = 1;
  bool is_layered = false;
  bool is_linear_memory = false;
  bool has_normalized_coordinates = false;
  bool filters_linearly = false;
  bool reads_normalized = false;
  std::vector<std::string> address_modes{};
  std::string texels{};
};

struct Record {
  enum class Outcome : std::uint8_t {
    unfinished,  ///< It was still running at the time limit, or when its process ended.
    finished,
    faulted,
    left_out,  ///< By a limit, or because it uses what cannot be recorded. It has no steps or regions.
    failed,    ///< The same, but because its files could not be written.
  };

  std::string symbol;  ///< The kernel's, or for a graph its first kernel's.
  bool is_graph = false;
  std::uint64_t skipped = 0;  ///< How many launches of the same kernel or graph came before it.
  Outcome outcome = Outcome::unfinished;
  std::string reason{};  ///< For the last three outcomes.
  std::string gpu{};
  std::uint32_t sm = 0;  ///< The GPU's architecture.
  std::vector<Step> steps{};
  std::vector<Region> regions{};
  std::vector<Texture> textures{};
};

/// What the tool asks of the recorder.
struct Request {
  std::vector<std::string> kernels{};  ///< Globs. Without any, every kernel matches.
  std::uint64_t skip = 0;
  std::uint64_t count = 1;
  std::uint64_t max_bytes = 0;
  double timeout = 0;  ///< How many seconds to wait for a launch to end.
  bool only_lists = false;
  std::vector<std::string> cupti_candidates{};
};

std::string to_text(const Record& record);
std::string to_text(const Request& request);

/// Refuses a record that is damaged, or of another version.
Record parse_record(std::string_view text);
Request parse_request(std::string_view text);

}  // namespace cubin::record
