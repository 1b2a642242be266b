// The interface to something that runs kernels: an NVIDIA GPU, an AMD GPU or the CPU device. A device never sees
// a spec.
//
// A kernel's misbehaviour is thrown as an Error of kind `fault`, by whichever call notices it. The device, and the
// process that opened it, are then of no further use.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "cubin/launcher.hpp"
#include "device/monitor.hpp"
#include "device/properties.hpp"
#include "emulator/texture_description.hpp"
#include "image/image.hpp"

namespace cubin::device {

/// The base of a device and of the objects that it hands out, which must not outlive it.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

enum class MemoryKind : std::uint8_t { device, pinned };

inline constexpr std::uint64_t kStagingBytes = std::uint64_t{16} << 20;

/// For pinned memory, which has the same address on the host, and for HIP, which takes all addresses as pointers.
inline std::uint8_t* pointer_at(Address address) {
  return reinterpret_cast<std::uint8_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

enum class Side : std::uint8_t { start, end };

/// Unmapped addresses around a buffer, which make a stray access fault. Pages are large, so only one side of the buffer
/// can touch them.
struct GuardPages {
  static constexpr std::uint64_t kAlignmentAtEnd = 16;

  Side side = Side::end;
  bool are_mapped = false;  ///< The buffer lies in the same place, but a stray access near it does no harm.
};

struct Allocation {
  std::string name;  ///< For messages, as is the element size.
  std::uint64_t size = 0;
  /// Extra bytes on each side, for the guards that reveal stray writes. A multiple of 256. A device that checks
  /// bounds ignores it.
  std::uint64_t margin = 0;
  unsigned element_size = 1;
  MemoryKind kind = MemoryKind::device;
  std::optional<GuardPages> guard_pages{};  ///< In place of the margin. Only for device memory.
  std::optional<Address> address{};         ///< The same. Where it must lie, which is `unsupported` if that is taken.
};

/// What a right kernel's results do not depend on. A device ignores what it cannot control.
struct Conditions {
  /// The order of blocks, warps and lanes: 0 is ascending, 1 is descending, and other values seed a pseudo-random one.
  std::uint64_t schedule = 0;

  /// Selects the poison for shared memory, local memory and the heap, as numeric::Poison::execution does.
  unsigned poison = 0;
};

/// How the tensor memory accelerator (TMA) sees a buffer. The lists count elements, and have the outermost axis first.
struct TensorMap {
  static constexpr std::size_t kEncodedSize = 128;

  numeric::ElementType type{};
  bool is_tf32 = false;  ///< The type is then f32.
  std::vector<std::uint64_t> shape{};
  std::vector<std::uint64_t> strides{};
  std::uint64_t offset = 0;                      ///< From the buffer's start, in elements.
  std::vector<std::uint64_t> box{};              ///< The tile that one copy covers.
  std::vector<std::uint64_t> element_strides{};  ///< The steps within the tile. Empty if all are 1.
  std::uint64_t swizzle_bytes = 0;
  std::uint64_t interleave_bytes = 0;
  std::uint64_t l2_promotion_bytes = 0;
  bool fills_with_nan = false;  ///< Elements outside the shape read as NaN, not zero.
};

// A GPU's textures are described as the CPU device's are.
using emulator::AddressMode;
using emulator::TextureDescription;

class Texture : public Resource {
 public:
  /// The cudaTextureObject_t.
  [[nodiscard]] virtual std::uint64_t handle() const = 0;
};

class Memory : public Resource {
 public:
  /// The first byte after the margin. A multiple of 256, unless it ends at guard pages.
  [[nodiscard]] virtual Address address() const = 0;
};

class Kernel : public Resource {
 public:
  /// Queues a launch after all earlier work. The config's stream is ignored.
  virtual void launch(LaunchConfig config, std::span<void*> arguments) = 0;

  /// Queues work that leaves poison in the shared memory which this launch would use. It is apart from launch(), so
  /// that it is never timed, and never comes between launches that overlap.
  virtual void poison_shared_memory(const LaunchConfig& /*config*/) {}
};

/// Its variables start with their initial values. It must outlive its kernels.
class Module : public Resource {
 public:
  /// The kernel is ready to launch: any JIT compiling is done.
  virtual std::unique_ptr<Kernel> kernel(const std::string& symbol) = 0;
  virtual Address address_of(const std::string& variable) = 0;
};

/// A function that queues copies or launches on the device.
using Enqueue = std::function<void()>;

/// Runs recorded work, such as a CUDA graph, and returns the seconds that its timed part took.
using Replay = std::function<double()>;

/// Times work by the GPU's own clock. `prepare` runs before `work`, and is not timed.
class Stopwatch : public Resource {
 public:
  /// Returns the seconds that the work takes when none of its data is in the L2 cache.
  virtual double time_cold(const Enqueue& prepare, const Enqueue& work) = 0;

  virtual Replay record(const Enqueue& prepare, const Enqueue& work) = 0;

  /// In bytes a second, from the memory's clock and bus width. 0 if it is not known.
  [[nodiscard]] virtual double peak_bandwidth() const = 0;
};

class Device : public Resource {
 public:
  [[nodiscard]] virtual const Properties& properties() const = 0;

  virtual std::unique_ptr<Memory> allocate(const Allocation& wanted) = 0;
  virtual std::unique_ptr<Module> load(const image::Image& image) = 0;

  /// Null if the device makes no checks of its own.
  virtual Monitor* monitor() { return nullptr; }

  /// For the launches that follow.
  virtual void set_conditions(const Conditions& /*conditions*/) {}

  // These two are only for a device whose properties say that it has them.

  /// Returns the CUtensorMap's bytes.
  virtual Bytes encode(const TensorMap& map, Address buffer) = 0;
  /// The texture keeps a copy of the texels.
  virtual std::unique_ptr<Texture> make_texture(const TextureDescription& description, ByteView texels) = 0;

  // Copies are ordered with launches, and the host's bytes are free to reuse on return.
  virtual void upload(Address destination, ByteView source) = 0;
  virtual void download(std::span<std::uint8_t> destination, Address source) = 0;
  virtual void copy(Address destination, Address source, std::uint64_t size) = 0;

  /// Queues a memset. The pattern has 1, 2, 4 or 8 bytes, and both the address and the size are multiples of that.
  virtual void fill(Address destination, ByteView pattern, std::uint64_t size) = 0;

  /// kStagingBytes of host memory that copies are quickest to and from. Each call returns the same memory.
  virtual std::span<std::uint8_t> staging() = 0;

  /// Throws on a device that is not a GPU.
  virtual std::unique_ptr<Stopwatch> stopwatch() = 0;

  /// Waits for all launches. Whatever they printed is on the process's standard output and error by then.
  virtual void synchronize() = 0;

  /// Whether a kernel has faulted on unmapped memory. Only for a device that has guard pages.
  virtual bool has_met_illegal_address() { return false; }
};

}  // namespace cubin::device
