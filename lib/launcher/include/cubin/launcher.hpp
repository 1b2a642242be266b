// Loads GPU code and launches its kernels:
//
//   const cubin::EmbeddedModule module(kernels, kernels_end);
//   module.kernel("add_one").launch({blocks, 256}, x, y, count);
//
// The driver is loaded on first use, so a program that links this library also starts where there is none. Work goes to
// the GPU of its stream, or without a stream to the calling thread's current one; a thread that has none gets the
// first, as with the CUDA runtime. Failures throw cubin::Error. All functions may be called from several threads at
// once.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "cubin/error.hpp"

// What CUDA's handles point to, so that this header needs none of the toolkit's. The two APIs share them.
struct CUctx_st;
struct CUkern_st;
struct CUlib_st;
struct CUstream_st;
struct dim3;

namespace cubin {

namespace detail {
class Backend;
class Library;
class KernelState;
}  // namespace detail

/// Which of CUDA's two APIs loads a module and launches its kernels. One program may use both.
using Api = const detail::Backend& (*)();
CUBIN_API const detail::Backend& driver_api();
CUBIN_API const detail::Backend& runtime_api();  ///< In cubin::launcher_runtime.

// Linking cubin::launcher_runtime defines this. It changes a default argument, and no type.
#ifdef CUBIN_LAUNCHER_RUNTIME
#define CUBIN_DEFAULT_API ::cubin::runtime_api
#else
#define CUBIN_DEFAULT_API ::cubin::driver_api
#endif

/// A call that CUDA refused, or would refuse. The message has the error's name, number and text.
class CUBIN_API CudaError : public Error {
 public:
  CudaError(ErrorKind kind, const std::string& message, int code) : Error(kind, message), code_(code) {}

  /// The CUresult or cudaError_t. The two agree on their numbers.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// Made from one to three integers, or from CUDA's dim3.
struct Dim3 {
  unsigned x, y, z;

  // NOLINTBEGIN(google-explicit-constructor): a plain number is a size, as with dim3.
  constexpr Dim3(unsigned x_size = 1, unsigned y_size = 1, unsigned z_size = 1) : x(x_size), y(y_size), z(z_size) {}

  /// A negative or too large size makes the launch fail, instead of wrapping around to a valid one.
  template <typename X, typename Y = int, typename Z = int,
            typename = std::enable_if_t<std::is_integral_v<X> && std::is_integral_v<Y> && std::is_integral_v<Z>>>
  constexpr Dim3(X x_size, Y y_size = 1, Z z_size = 1) : x(fitted(x_size)), y(fitted(y_size)), z(fitted(z_size)) {}

  template <typename Cuda, typename = std::enable_if_t<std::is_same_v<Cuda, ::dim3>>>
  constexpr Dim3(const Cuda& sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] constexpr std::uint64_t volume() const { return std::uint64_t{x} * y * z; }

 private:
  template <typename Integer>
  static constexpr unsigned fitted(Integer size) {
    constexpr unsigned kMost = std::numeric_limits<unsigned>::max();
    return static_cast<std::uint64_t>(size) > kMost ? kMost : static_cast<unsigned>(size);
  }
};

struct LaunchConfig {
  Dim3 grid{};  ///< In blocks. For a kernel with `__block_size__` it counts clusters, as in CUDA but not in a spec.
  Dim3 block{};
  unsigned shared_bytes = 0;      ///< Dynamic shared memory. The opt-in above 48 KiB is automatic.
  CUstream_st* stream = nullptr;  ///< A CUstream or a cudaStream_t. Null is the legacy default stream.
  std::optional<Dim3> cluster{};  ///< In blocks. The opt-in above 8 is automatic.
  bool cooperative = false;       ///< All blocks are resident at once, so that they can wait for each other.
  bool dependent = false;         ///< May start before the stream's previous kernel ends.
  std::optional<int> priority{};  ///< Lower numbers go first.
};

/// A `__device__` or `__constant__` variable on the current GPU.
struct Global {
  std::uint64_t address = 0;
  std::size_t size = 0;
};

/// What a kernel uses and allows on one GPU.
struct KernelAttributes {
  unsigned registers = 0;    ///< For each thread.
  unsigned local_bytes = 0;  ///< For each thread.
  unsigned static_shared_bytes = 0;
  unsigned max_dynamic_shared_bytes = 0;  ///< With the opt-in.
  unsigned max_block_threads = 0;         ///< As its registers and launch bounds allow.
  unsigned sm = 0;                        ///< The architecture of its machine code, such as 90.
  std::optional<Dim3> required_block{};   ///< Triton sets one. Unknown for compressed code.
  std::optional<Dim3> required_cluster{};
};

/// How many blocks of a launch can be resident at once.
struct Occupancy {
  unsigned blocks_per_multiprocessor = 0;
  unsigned blocks = 0;  ///< On the whole GPU, in whole clusters: the largest cooperative grid.
};

/// Specialise this to have a type of your own converted when it is given to Kernel::launch.
template <typename T>
struct KernelArgument {
  static_assert(std::is_trivially_destructible_v<T>, "kernel arguments are copied as plain bytes");
  static T& convert(T& argument) { return argument; }
};

/// A kernel of a Module. It is cheap to copy, and keeps its module's code loaded. A captured graph does not, so keep
/// the kernel or the module for as long as the graph may be launched.
class CUBIN_API Kernel {
 public:
  /// Queues a launch. Only the first one allocates memory. The number of arguments and the size of each are checked, so
  /// an `int` is refused for a `long long`. Drivers before CUDA 12.4 do not report parameters, so there is no check.
  template <typename... Arguments>
  void launch(const LaunchConfig& config, Arguments... arguments) const {
    launch_converted(config, KernelArgument<Arguments>::convert(arguments)...);
  }

  /// The same, for arguments that are known only at run time: a pointer to each, and its size.
  void launch_checked(const LaunchConfig& config, void** arguments, const std::size_t* sizes, std::size_t count) const {
    check_arguments(sizes, count, config.stream);
    launch_unchecked(config, arguments);
  }

  /// Queues a launch, given a pointer to each argument.
  void launch_unchecked(const LaunchConfig& config, void** arguments) const;

  /// Loads the kernel onto the current GPU, compiling it if it is PTX. Otherwise the first launch does that.
  void preload() const;

  /// On the current GPU.
  [[nodiscard]] KernelAttributes attributes() const;

  /// For the config's block, shared memory and cluster, on its stream's GPU. Its grid does not matter.
  [[nodiscard]] Occupancy occupancy(const LaunchConfig& config) const;

  /// The largest block that keeps the most threads resident on the current GPU.
  [[nodiscard]] unsigned best_block_size(unsigned shared_bytes = 0) const;

  /// In bytes. Empty under a driver before CUDA 12.4.
  [[nodiscard]] const std::optional<std::vector<std::size_t>>& parameter_sizes() const;

  /// Its symbol.
  [[nodiscard]] const std::string& name() const noexcept;

  /// The CUkernel or cudaKernel_t.
  [[nodiscard]] CUkern_st* handle() const noexcept;

  // Copying only, so that no Kernel is ever empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;
  ~Kernel() = default;

 private:
  friend class Module;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  template <typename... Arguments>
  void launch_converted(const LaunchConfig& config, Arguments&&... arguments) const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): for a pointer argument, the pointer's size is meant.
    const std::array<std::size_t, sizeof...(Arguments)> sizes{sizeof(Arguments)...};
    std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(std::addressof(arguments))...};
    launch_checked(config, pointers.data(), sizes.data(), sizes.size());
  }

  void check_arguments(const std::size_t* sizes, std::size_t count, CUstream_st* stream) const;
  void check_arguments(const std::size_t* sizes, std::size_t count) const;  // Programs built earlier call this.

  std::shared_ptr<detail::KernelState> state_;
};

/// A loaded cubin, fatbin or PTX. It belongs to no context, so one Module serves every GPU.
class CUBIN_API Module {
 public:
  /// The bytes are not needed afterwards. PTX need not end in a NUL. Truncated code is refused before the driver sees
  /// it.
  Module(const void* image, std::size_t size, Api api = CUBIN_DEFAULT_API);

  [[nodiscard]] static Module from_file(const std::string& path, Api api = CUBIN_DEFAULT_API);

  Module(Module&&) noexcept = default;
  Module& operator=(Module&&) noexcept = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() = default;

  /// By symbol or, from CUDA 12.4 on, by C++ name, such as `ops::scale<float>`. As in cubin-tool, namespaces, template
  /// arguments and parameters may be left out as long as one kernel matches best, and `*` is a wildcard. If none
  /// matches, the error lists the module's kernels.
  [[nodiscard]] Kernel kernel(const std::string& name) const;

  /// Sorted. Empty under a driver before CUDA 12.4.
  [[nodiscard]] std::vector<std::string> kernel_symbols() const;

  [[nodiscard]] Global global(const std::string& symbol) const;

  /// The CUlibrary or cudaLibrary_t.
  [[nodiscard]] CUlib_st* handle() const noexcept;

 private:
  explicit Module(std::shared_ptr<detail::Library> library) : library_(std::move(library)) {}
  [[nodiscard]] detail::Library& library() const;

  std::shared_ptr<detail::Library> library_;
};

/// A Module that is embedded in the program, and loaded on first use. As a global variable it is ready before any
/// constructor runs. It is never unloaded, so destructors may use it too.
class CUBIN_API EmbeddedModule {
 public:
  /// For NAME and NAME_end, from `cubin-tool embed` or objcopy.
  template <typename Byte>
  constexpr EmbeddedModule(const Byte* start, const Byte* end, Api api = CUBIN_DEFAULT_API)
      : start_(start), end_(end), api_(api) {}

  /// For a whole array, from bin2c or #embed.
  template <typename Element, std::size_t kCount>
  constexpr explicit EmbeddedModule(const Element (&array)[kCount],  // NOLINT(modernize-avoid-c-arrays)
                                    Api api = CUBIN_DEFAULT_API)
      : EmbeddedModule(array, array + kCount, api) {}

  EmbeddedModule(const EmbeddedModule&) = delete;
  EmbeddedModule& operator=(const EmbeddedModule&) = delete;

  /// If loading fails, the next use tries again.
  [[nodiscard]] const Module& get() const;

  [[nodiscard]] Kernel kernel(const std::string& name) const { return get().kernel(name); }
  [[nodiscard]] Global global(const std::string& symbol) const { return get().global(symbol); }

 private:
  const void* start_;
  const void* end_;
  Api api_;
  mutable std::mutex loading_;
  mutable std::atomic<const Module*> module_{nullptr};
};

struct DeviceInfo {
  int ordinal = 0;
  std::string name;
  unsigned sm = 0;  ///< 10 * major + minor
  unsigned multiprocessors = 0;
  unsigned max_shared_bytes = 0;  ///< For one block, with the opt-in.
  std::uint64_t memory_bytes = 0;

  /// "sm_90", as a compiler takes it.
  [[nodiscard]] std::string architecture() const { return "sm_" + std::to_string(sm); }
};

/// Throws if there is no driver, or it sees no GPU.
CUBIN_API int device_count();

/// The calling thread's GPU, or 0 if it has none yet.
CUBIN_API int current_device();

CUBIN_API DeviceInfo device_info(int ordinal = current_device());

/// Makes a GPU's primary context, which the CUDA runtime and PyTorch use too, the calling thread's current one. The
/// previous one comes back at the end of the scope.
class CUBIN_API DeviceGuard {
 public:
  explicit DeviceGuard(int ordinal);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  CUctx_st* previous_ = nullptr;
};

}  // namespace cubin
