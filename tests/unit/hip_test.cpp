// Holds our declarations against HIP's real headers, at compile time, and uses the device with tests/fake_hip.
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "compiler/hiprtc_library.hpp"
#include "device/hip/runtime.hpp"
#include "device/selection.hpp"
#include "support/input_file.hpp"

namespace cubin::device {
namespace {

// What a type is to a caller: our enums and handles stand for HIP's, and const is no matter.
template <typename Type>
struct Passed {
  using type = std::conditional_t<std::is_class_v<Type>, void, Type>;
};
template <typename Enum>
requires std::is_enum_v<Enum>
struct Passed<Enum> {
  using type = std::make_signed_t<std::underlying_type_t<Enum>>;
};
template <typename Pointee>
struct Passed<Pointee*> {
  using type = typename Passed<std::remove_const_t<Pointee>>::type*;
};
template <typename Result, typename... Parameters>
struct Passed<Result (*)(Parameters...)> {
  using type = typename Passed<Result>::type(typename Passed<Parameters>::type...);
};

template <typename Ours, typename Theirs>
constexpr bool kIsCalledAlike = std::is_same_v<typename Passed<Ours>::type, typename Passed<Theirs>::type>;
static_assert(!kIsCalledAlike<int (*)(int*), int (*)(std::size_t*)> && !kIsCalledAlike<int (*)(int), int (*)()>);

#define CUBIN_HOLD(function, ...) \
  static_assert(kIsCalledAlike<decltype(hip::Runtime::function), decltype(&::function)>);
CUBIN_HIP_FUNCTIONS(CUBIN_HOLD)
CUBIN_HOLD(hipGetErrorName, Status)
#if HIP_VERSION >= 50500000
CUBIN_HOLD(hipModuleLaunchCooperativeKernel, Status)
#endif
#undef CUBIN_HOLD

#define CUBIN_HOLD(function, ...) \
  static_assert(kIsCalledAlike<decltype(compiler::Hiprtc::function), decltype(&::function)>);
CUBIN_HIPRTC_FUNCTIONS(CUBIN_HOLD)
#undef CUBIN_HOLD
static_assert(HIPRTC_SUCCESS == 0);

#define CUBIN_HOLD(type, name) static_assert(static_cast<int>(hip::type::name) == ::name);
CUBIN_HOLD(Status, hipSuccess)
CUBIN_HOLD(Status, hipErrorOutOfMemory)
CUBIN_HOLD(Status, hipErrorInvalidImage)
CUBIN_HOLD(Status, hipErrorIllegalAddress)
CUBIN_HOLD(Status, hipErrorLaunchTimeOut)
CUBIN_HOLD(Status, hipErrorAssert)
CUBIN_HOLD(Status, hipErrorLaunchFailure)
CUBIN_HOLD(Attribute, hipDeviceAttributeCooperativeLaunch)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxBlockDimX)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxBlockDimY)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxBlockDimZ)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxGridDimX)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxGridDimY)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxGridDimZ)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxThreadsPerBlock)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxThreadsPerMultiProcessor)
CUBIN_HOLD(Attribute, hipDeviceAttributeMultiprocessorCount)
CUBIN_HOLD(Attribute, hipDeviceAttributeMaxSharedMemoryPerBlock)
CUBIN_HOLD(Direction, hipMemcpyDefault)
#undef CUBIN_HOLD

static_assert(kIsCalledAlike<decltype(hip::Runtime::get_properties), decltype(&::hipGetDeviceProperties)>);
static_assert(sizeof(hipDeviceProp_t) <= hip::kPropertiesRoom);
static_assert(offsetof(hipDeviceProp_t, gcnArchName) ==
              (HIP_VERSION_MAJOR < 6 ? hip::kArchitectureOffsetInRocm5 : hip::kArchitectureOffset));

std::size_t live_objects() {
  void* const library = ::dlopen(std::getenv("CUBIN_HIP"), RTLD_NOW);
  return reinterpret_cast<std::size_t (*)()>(::dlsym(library, "fake_hip_live_objects"))();
}

TEST_CASE("a hip device frees all that it made") {
  {
    const InputFile file("cases/images/axpy.gfx90a.hsaco");
    const std::unique_ptr<Device> device = open_device({"hip"});
    const auto module = device->load(image::list_images(file.bytes()).front());
    const auto memory = device->allocate({"x", 100});
    device->allocate({"idle", 1 << 24});
    device->upload(memory->address(), device->staging().first(100));
    CHECK(device->stopwatch()->time_cold([] {}, [] {}) == 0.25e-3);
    CHECK(live_objects() >= 5);
  }
  CHECK(live_objects() == 0);
}

TEST_CASE("memory is used again, and what lies idle makes way") {
  constexpr std::uint64_t kMebibyte = 1 << 20;
  const std::unique_ptr<Device> device = open_device({"hip"});
  const Address first = device->allocate({"x", 1000})->address();
  CHECK(device->allocate({"y", 900})->address() == first);
  CHECK(live_objects() == 2);  // With the stream.
  CHECK_NOTHROW(device->allocate({"all of it", 4096 * kMebibyte}));
  CHECK(live_objects() == 1);
  CHECK_THROWS_WITH(device->allocate({"z", 4097 * kMebibyte}),
                    "the GPU has no room for 4296015872 bytes; 4294967296 of its 4294967296 are free");
}

}  // namespace
}  // namespace cubin::device
