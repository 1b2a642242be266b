// The launcher's decisions, against a stand-in driver. These need no GPU.
#include <doctest/doctest.h>

#include <cubin/dlpack.hpp>
#include <cubin/launcher.hpp>
#include <fstream>
#include <sstream>
#include <thread>

#include "../fake_driver/fake_driver.hpp"
#include "image/signature.hpp"
#include "messages.hpp"

namespace {

using cubin::Kernel;
using cubin::Module;

std::string contents_of(const std::string& name) {
  std::ostringstream contents;
  contents << std::ifstream("cases/images/" + name, std::ios::binary).rdbuf();
  return contents.str();
}

Kernel fresh_kernel() {
  Kernel kernel = Module::from_file("cases/images/basic.ptx").kernel("k");
  take_driver_log();
  return kernel;
}

TEST_CASE("an image that is cut off never reaches the driver") {
  for (const char* name : {"basic.sm_90.cubin", "basic.fatbin"}) {
    const std::string image = contents_of(name);
    for (std::size_t size = 0; size < image.size(); size += size < 100 ? 1 : 97)
      CHECK_THROWS_AS(Module(image.data(), size), cubin::Error);
  }
  const std::string ptx = contents_of("basic.ptx");
  for (const char* cut_before : {".target", "add_one(", "add_one_param_1", "ld.param", "ret;"}) {
    CHECK_SAYS(Module(ptx.data(), ptx.find(cut_before)), "cannot load the module", "truncated");
  }
  CHECK_SAYS(Module::from_file("cases/images/basic.host.o"), "basic.host.o: this is host code");
  CHECK_SAYS(Module::from_file("cases/images/axpy.gfx90a.hsaco"), "for an AMD GPU");
  CHECK_SAYS(Module::from_file("absent"), "absent: cannot open");
  CHECK(take_driver_log().empty());
}

TEST_CASE("an embedded module is loaded once, on first use") {
  static const std::string image = contents_of("basic.fatbin");
  static const cubin::EmbeddedModule module(image.data(), image.data() + image.size());
  static_assert(std::is_trivially_destructible_v<cubin::EmbeddedModule>, "or another global could outlive it");
  CHECK(take_driver_log().empty());
  std::array<std::thread, 8> threads;
  for (std::thread& thread : threads) thread = std::thread([] { static_cast<void>(module.kernel("k")); });
  for (std::thread& thread : threads) thread.join();
  CHECK(take_driver_log() == "load\n");
}

TEST_CASE("the code stays loaded while a kernel of it lives") {
  std::optional<Kernel> kernel = fresh_kernel();
  kernel->launch({}, nullptr, 0);
  CHECK(take_driver_log() == "launch on 0\n");
  kernel.reset();
  CHECK(take_driver_log() == "unload\n");
}

TEST_CASE("names are matched, and listed on a miss") {
  const Module module = Module::from_file("cases/images/basic.ptx");
  CHECK(module.kernel("ops::f( int * )").name() == "_ZN3ops1fEPi");
  CHECK_SAYS(module.kernel("ops::f"), "matches 3 kernels", "\n  ops::f(float*)");
  CHECK_SAYS(module.kernel("g"), "cannot find kernel g: FAKE_ERROR (500): it failed", "\n  k");
}

TEST_CASE("the library finds the same kernels as the tool") {
  const Module module = Module::from_file("cases/images/basic.ptx");
  std::vector<cubin::image::Kernel> kernels;
  for (const std::string& symbol : module.kernel_symbols()) kernels.emplace_back().symbol = symbol;

  const std::string scale = "_ZN3ops5scaleIfLj4EEEvPT_l";
  const std::string shift = "_Z5shiftILi3EENSt9enable_ifIXgtT_Li0EEvE4typeE3RowIXlsT_Li1EEE";
  const std::vector<std::pair<std::string, std::string>> symbols_by_name{
      {"scale", scale},
      {"ops:: scale< float,4 >", scale},
      {"void ops::scale<f32, 4u>(float *, int64_t)", scale},
      {"sc*<*, 4>", scale},
      {"_ZN3ops5scale*", scale},
      {"f(float*)", "_ZN3ops1fEPf"},
      {"ops::f(int *)", "_ZN3ops1fEPi"},
      {"ops::f(int const *)", "_ZN3ops1fEPKi"},
      {"wide<long>", "_Z4wideIlEvv"},
      {"wide<long long>", "_Z4wideIxEvv"},
      {"hidden", "_ZN12_GLOBAL__N_16hiddenEv"},
      {"(anonymous namespace)::hidden", "_ZN12_GLOBAL__N_16hiddenEv"},
      {"shift", shift},
      {"std::enable_if<((3)>(0)), void>::type shift<3>", shift}};
  for (const auto& each : symbols_by_name) {
    INFO(each.first);
    CHECK(module.kernel(each.first).name() == each.second);
    const auto found = cubin::image::find_kernels(kernels, each.first);
    REQUIRE(found.size() == 1);
    CHECK(found.front()->symbol == each.second);
  }
  for (const char* name : {"wide", "wide<int64_t>", "f(int32_t*)"}) {
    CHECK_SAYS(module.kernel(name), "matches 2 kernels");
    CHECK(cubin::image::find_kernels(kernels, name).size() == 2);
  }
  for (const char* name : {"cale", "scale<double, 4>", "scale(float*)", "x*"}) {
    CHECK_SAYS(module.kernel(name), "cannot find kernel");
    CHECK(cubin::image::find_kernels(kernels, name).empty());
  }
}

TEST_CASE("the extended call is used only when it is needed") {
  const Kernel kernel = fresh_kernel();
  kernel.launch({4, 32, 1024, stream_on(0)}, nullptr, 0);
  kernel.launch({.grid = 16, .cluster = 16, .dependent = true, .priority = 0}, nullptr, 0);
  CHECK(take_driver_log() == "launch on 0\nallow 1 on 0\nlaunch with 3 on 0\n");
}

TEST_CASE("each GPU gets its own opt-in, once, by guard or by stream") {
  const Kernel kernel = fresh_kernel();
  for (int round = 0; round < 2; ++round) {
    kernel.launch({1, 1, 100'000, stream_on(1)}, nullptr, 0);
    CHECK(cubin::current_device() == 0);
    kernel.launch({1, 1, 200'000}, nullptr, 0);
  }
  CHECK(take_driver_log() ==
        "allow 166912 on 1\nlaunch on 1\nallow 232448 on 0\nlaunch on 0\nlaunch on 1\nlaunch on 0\n");
  {
    const cubin::DeviceGuard guard(1);
    CHECK(cubin::device_info().architecture() == "sm_80");
    CHECK_SAYS(kernel.launch({1, 1, 200'000}, nullptr, 0), "the GPU allows 166912");
    std::thread([&] { kernel.launch({}, nullptr, 0); }).join();
    kernel.launch({}, nullptr, 0);
  }
  CHECK(take_driver_log() == "launch on 0\nlaunch on 1\n");
  CHECK(cubin::current_device() == 0);
  CHECK_SAYS(cubin::DeviceGuard(2), "there is no cuda:2");
}

TEST_CASE("a launch on another GPU's stream leaves a thread without a context") {
  std::thread([] {
    fresh_kernel().launch({.stream = stream_on(1)}, nullptr, 0);
    CHECK_FALSE(has_context());
  }).join();
}

TEST_CASE("what a GPU lacks is named") {
  const Kernel kernel = fresh_kernel();
  CHECK_SAYS(kernel.launch({.stream = stream_on(1), .cluster = 1}, nullptr, 0), "GPU 1 (Older, sm_80) has no clusters");
  CHECK_SAYS(kernel.launch({.stream = stream_on(1), .dependent = true}, nullptr, 0), "has no dependent launch");
  CHECK_SAYS(kernel.launch({.grid = 31, .block = 512, .cooperative = true}, nullptr, 0), "(720)", "at most 30");
  CHECK(take_driver_log().empty());
  CHECK(kernel.best_block_size() == 768);
}

TEST_CASE("a size that does not fit does not wrap around") {
  CHECK(cubin::Dim3((1LL << 32) + 1).x == 0xffffffff);
  CHECK(cubin::Dim3(1, -1).y == 0xffffffff);
  CHECK(cubin::Dim3(2, std::size_t{3}, 4U).volume() == 24);
}

TEST_CASE("a tensor must suit the kernel") {
  std::array<float, 8> data{};
  std::array<std::int64_t, 3> shape{2, 1, 3};
  std::array<std::int64_t, 3> strides{3, 99, 1};
  DLTensor tensor{data.data(), {kDLCUDA, 0}, 3, {kDLFloat, 32, 1}, shape.data(), strides.data(), 8};
  CHECK(cubin::data_of<const float>(tensor) == &data[2]);
  CHECK_SAYS(cubin::data_of<int>(tensor), "other elements");
  CHECK_SAYS(cubin::data_of<double>(tensor), "32 bits");
  strides[0] = 4;
  CHECK_SAYS(fresh_kernel().launch({}, &tensor, 0), "not contiguous");
  CHECK(cubin::strided_data_of(tensor) == &data[2]);
  tensor.device.device_type = kDLCPU;
  CHECK_SAYS(cubin::strided_data_of(tensor), "not in CUDA memory");
}

TEST_CASE("an old driver costs only the checks and names that it lacks") {
  const Module module = Module::from_file("cases/images/basic.ptx");
  CHECK(module.kernel_symbols().empty());
  CHECK_FALSE(module.kernel("k").parameter_sizes().has_value());
  module.kernel("k").launch({}, nullptr, 0);
  CHECK(take_driver_log() == "load\nlaunch on 0\n");
  CHECK_SAYS(module.kernel("k").launch({.priority = -2}, nullptr, 0), "(801)", "It asked for priority -2");
}

}  // namespace
