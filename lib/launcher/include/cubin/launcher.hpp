// Loads GPU code and launches its kernels, through the CUDA driver API:
//
//   const cubin::Module module(kernels_fatbin, kernels_fatbin_size);
//   module.kernel("add_one").launch({blocks, 256}, x, y, count);
//
// The driver is loaded on first use, so a program that links this library also starts where there is none. Work goes
// to the calling thread's current context; a thread without one gets the first GPU's, as with the CUDA runtime.
// Failures throw cubin::Error. All functions may be called from several threads at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "cubin/error.hpp"

// What CUDA's handles point to, so that this header needs none of the toolkit's.
struct CUkern_st;
struct CUlib_st;
struct CUstream_st;

namespace cubin {

/// A call that the CUDA driver refused. The message has the error's name, number and text.
class CUBIN_API CudaError : public Error {
 public:
  CudaError(ErrorKind kind, const std::string& message, int code) : Error(kind, message), code_(code) {}

  /// The CUresult.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

struct Dim3 {
  unsigned x, y, z;

  // NOLINTNEXTLINE(google-explicit-constructor): a plain number is a size, as with CUDA's dim3.
  constexpr Dim3(unsigned x_size = 1, unsigned y_size = 1, unsigned z_size = 1) : x(x_size), y(y_size), z(z_size) {}

  [[nodiscard]] constexpr std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
};

struct LaunchConfig {
  Dim3 grid{};
  Dim3 block{};
  unsigned shared_bytes = 0;      ///< Dynamic shared memory. The opt-in above 48 KiB is automatic.
  CUstream_st* stream = nullptr;  ///< A CUstream or a cudaStream_t.
  std::optional<Dim3> cluster{};  ///< In blocks. The opt-in above 8 is automatic.
  bool cooperative = false;       ///< All blocks are resident at once, so that they can wait for each other.
  bool dependent = false;         ///< May start before the stream's previous kernel ends.
  std::optional<int> priority{};  ///< Lower numbers go first.
};

/// A `__device__` or `__constant__` variable in the current context.
struct Global {
  std::uint64_t address = 0;
  std::size_t size = 0;
};

namespace detail {
class Library;
struct KernelState;
}  // namespace detail

/// A kernel of a Module. It is cheap to copy, and keeps its module's code loaded.
class CUBIN_API Kernel {
 public:
  /// Queues a launch. The number of arguments and the size of each must be the kernel's: an `int` does not do for a
  /// `long long`. Drivers before CUDA 12.4 cannot tell the sizes, so there they go unchecked.
  template <typename... Arguments>
  void launch(const LaunchConfig& config, Arguments... arguments) const {
    static_assert((std::is_trivially_destructible_v<Arguments> && ...), "kernel arguments are copied as plain bytes");
    // NOLINTNEXTLINE(bugprone-sizeof-expression): for a pointer argument, the pointer's size is meant.
    const std::array<std::size_t, sizeof...(Arguments)> sizes{sizeof(Arguments)...};
    check_arguments(sizes.data(), sizes.size());
    std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(std::addressof(arguments))...};
    launch_unchecked(config, pointers.data());
  }

  /// Queues a launch, given a pointer to each argument.
  void launch_unchecked(const LaunchConfig& config, void** arguments) const;

  /// Loads the kernel into the current context, compiling it if it is PTX. Otherwise the first launch does that.
  void preload() const;

  [[nodiscard]] const std::string& name() const noexcept;

  /// The CUkernel.
  [[nodiscard]] CUkern_st* handle() const noexcept;

 private:
  friend class Module;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  void check_arguments(const std::size_t* sizes, std::size_t count) const;

  std::shared_ptr<detail::KernelState> state_;
};

/// A loaded cubin, fatbin or PTX. It belongs to no context, so one Module serves every GPU.
class CUBIN_API Module {
 public:
  /// The bytes are copied. PTX need not end in a NUL.
  Module(const void* image, std::size_t size);

  Module(Module&&) noexcept = default;
  Module& operator=(Module&&) noexcept = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() = default;

  /// By symbol: the plain name of an `extern "C"` kernel, or else the mangled one.
  [[nodiscard]] Kernel kernel(const std::string& symbol) const;

  [[nodiscard]] Global global(const std::string& symbol) const;

  /// The CUlibrary.
  [[nodiscard]] CUlib_st* handle() const noexcept;

 private:
  std::shared_ptr<detail::Library> library_;
};

}  // namespace cubin
