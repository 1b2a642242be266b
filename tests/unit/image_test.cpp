#include "image/image.hpp"
#include "container/architecture.hpp"

#include <doctest/doctest.h>

#include <random>

#include "cubin/compiler.hpp"
#include "image/signature.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"

namespace cubin::image {
namespace {

constexpr std::array kSamples{"basic.sm_90.cubin", "basic.cuda12.sm_90.cubin", "basic.sm_100a.cubin",
                              "basic.fatbin",      "basic.lz4.fatbin",         "basic.ptx",
                              "basic.host.o"};

InputFile sample(const std::string& name) { return InputFile("cases/images/" + name); }

Contents read_typed(const Image& image) {
  Contents contents = read_contents(image);
  for (Kernel& kernel : contents.kernels) add_mangled_types(kernel);
  return contents;
}

Contents read_first(ByteView file) { return read_typed(list_images(file).front()); }

const Kernel& kernel_named(const Contents& contents, std::string_view name) {
  const std::vector<const Kernel*> found = find_kernels(contents.kernels, name);
  REQUIRE(found.size() == 1);
  return *found.front();
}

std::string sizes_of(const Kernel& kernel) {
  return joined(kernel.parameters, " ",
                [](const Parameter& parameter) { return formatted("{}@{}", parameter.size, parameter.offset); });
}

compiler::Output compile_attributes(const std::string& architecture) {
  return compiler::compile(
      {std::string(InputFile("kernels/attributes.cu").text()), "attributes.cu", architecture, {}, {}});
}

/// Whether all of the file can be read. Anything but a clean refusal fails the test.
bool is_readable(ByteView file) {
  try {
    for (const Image& image : list_images(file)) read_typed(image);
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST_CASE("each format lists its images") {
  const auto listing = [](const std::string& name) {
    return joined(list_images(sample(name).bytes()), ", ", describe);
  };
  CHECK(listing("basic.sm_90.cubin") == "sm_90 cubin");
  CHECK(listing("basic.cuda12.sm_90.cubin") == "sm_90 cubin");
  CHECK(listing("basic.sm_100a.cubin") == "sm_100a cubin");
  CHECK(listing("basic.ptx") == "sm_75 PTX");
  CHECK(listing("basic.fatbin") == "sm_80 cubin, sm_90 cubin, sm_100 cubin, sm_75 PTX");
  CHECK(list_images(sample("basic.fatbin").bytes()).front().compression == Compression::none);
  CHECK(list_images(sample("basic.fatbin").bytes()).back().compression == Compression::zstd);
  CHECK(list_images(sample("basic.lz4.fatbin").bytes()).front().compression == Compression::lz4);
}

TEST_CASE("every image of one source has the same kernels") {
  for (const std::string name : kSamples) {
    const InputFile file = sample(name);
    for (const Image& image : list_images(file.bytes())) {
      INFO(name, ": ", describe(image));
      const Contents contents = read_typed(image);
      CHECK(contents.kernels.size() == 6);
      CHECK(sizes_of(kernel_named(contents, "add_one")) == "8@0 8@8 8@16");
      CHECK(sizes_of(kernel_named(contents, "nothing")).empty());
      CHECK(kernel_named(contents, "narrow").constraints.max_block == Extent{128, 1, 1});
      CHECK(kernel_named(contents, "ops::scale(float*, float)").parameters[1].kind == ParameterKind::floating);
      CHECK(kernel_named(contents, "add_one").registers.has_value() == (image.kind == Kind::cubin));
    }
  }
}

TEST_CASE("cubins and PTX agree on parameters, resources, constraints and variables") {
  for (const std::string architecture : {"sm_80", "sm_90a"}) {
    const compiler::Output output = compile_attributes(architecture);
    for (const ByteView file : {ByteView(output.cubin), as_bytes(output.ptx)}) {
      INFO(describe(list_images(file).front()));
      CHECK(list_images(file).front().architecture.text() == architecture);
      const Contents contents = read_first(file);
      CHECK(sizes_of(kernel_named(contents, "mixed")) == "1@0 48@16 8@64 8@72");
      CHECK(sizes_of(kernel_named(contents, "huge")) == "8@0 5000@8 2@5008");
      CHECK(kernel_named(contents, "mixed").static_shared == 400);
      CHECK(kernel_named(contents, "huge").static_shared == 0);
      CHECK(kernel_named(contents, "bounded").constraints.max_block == Extent{96, 1, 1});
      CHECK(kernel_named(contents, "fill<__nv_bfloat16, 4>").parameters[1].float_type == numeric::ElementType::bf16);
      if (architecture != "sm_80")
        CHECK(kernel_named(contents, "clustered").constraints.required_cluster == Extent{2, 3, 1});
      const std::string globals = joined(contents.globals, " ", [](const Global& global) {
        return formatted("{}:{}:{}", global.symbol, global.size, global.space == Global::Space::constant);
      });
      CHECK(globals == "taps:12:true visits:4:false");
    }
  }
}

TEST_CASE("kernels are found by any reasonable spelling") {
  const Contents contents = read_first(compile_attributes("sm_90").cubin);
  const auto matches = [&](std::string_view name) { return find_kernels(contents.kernels, name).size(); };
  CHECK(matches("ops::fill<float, 4u>") == 1);
  CHECK(matches("ops::fill< float,4 >") == 1);
  CHECK(matches("void ops::fill<float, 4>(float *, float, const int64_t*)") == 1);
  CHECK(matches("ops::fill(float*, float, long const*)") == 1);
  CHECK(matches("fill") == 2);
  CHECK(matches("ops::fill<double, 4>") == 0);
  CHECK(matches("ops::fill<float, 4>(float*)") == 0);
  CHECK(matches("ill") == 0);
}

TEST_CASE("the image that a driver would run is chosen") {
  const InputFile file = sample("basic.fatbin");
  const std::vector<Image> images = list_images(file.bytes());
  CHECK(choose_image(images, {70}) == nullptr);
  CHECK(describe(*choose_image(images, {75})) == "sm_75 PTX");
  CHECK(describe(*choose_image(images, {89})) == "sm_80 cubin");
  CHECK(describe(*choose_image(images, {103})) == "sm_100 cubin");
  CHECK(describe(*choose_image(images, {120})) == "sm_75 PTX");
  CHECK_FALSE(Architecture::parse("sm_100a")->ptx_runs_on(103));
  CHECK(Architecture::parse("sm_100f")->ptx_runs_on(103));
  CHECK_FALSE(Architecture::parse("sm_100f")->ptx_runs_on(110));
}

TEST_CASE("hand-written PTX is read") {
  const Contents contents = read_first(as_bytes(R"(/* } */ .version 8.0 .target sm_80, debug
      .file 1 "a{.cu"
      .shared .align 8 .b8 used[0x10], unused[64];
      .extern .shared .b8 dynamic[];
      .global .u32 table[] = {1, 2, 3};
      .func helper() { .reg.b32 a; ld.shared::cta.b32 a, [used]; { ret; } }
      .entry k(.param.u64.ptr.global.align 16 p, .param .b32 any, .param .s16 small) .reqntid 8, 4
      { .shared .v2 .f32 pair; call helper; })"));
  const Kernel& kernel = kernel_named(contents, "k");
  CHECK(sizes_of(kernel) == "8@0 4@8 2@12");
  CHECK(kernel.parameters[0].kind == ParameterKind::pointer);
  CHECK(kernel.parameters[1].kind == ParameterKind::unknown);
  CHECK(kernel.parameters[2].kind == ParameterKind::integer);
  CHECK(kernel.constraints.required_block == Extent{8, 4, 1});
  CHECK(kernel.static_shared == 24);
  CHECK(contents.globals.at(0).size == 12);
}

TEST_CASE("a binary image that is cut off anywhere is refused") {
  for (const std::string name : kSamples) {
    if (name.ends_with(".ptx")) continue;  // Cut between two kernels, it is still PTX.
    const InputFile file = sample(name);
    std::size_t accepted = 0;
    for (std::size_t size = 0; size < file.bytes().size(); size += size < 200 ? 1 : 7) {
      accepted +=
          is_readable(Bytes(file.bytes().begin(), file.bytes().begin() + static_cast<std::ptrdiff_t>(size))) ? 1 : 0;
    }
    CHECK_MESSAGE(accepted == 0, name);
  }
  CHECK_FALSE(is_readable(sample("basic.ptx").bytes().first(1000)));
}

TEST_CASE("damaged images are read or refused, and nothing worse") {
  std::mt19937 random(1);
  for (const std::string name : kSamples) {
    const InputFile file = sample(name);
    std::size_t refused = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      Bytes damaged(file.bytes().begin(), file.bytes().end());
      for (int change = 0; change < 8; ++change)
        damaged[random() % damaged.size()] = static_cast<std::uint8_t>(random());
      refused += is_readable(damaged) ? 0 : 1;
    }
    CHECK_MESSAGE(refused > 0, name);
  }
}

TEST_CASE("AMD code runs on its processor or family, unless a feature is set the other way") {
  using container::amd_code_runs_on;
  CHECK(amd_code_runs_on("gfx90a", "gfx90a:sramecc+:xnack-"));
  CHECK(amd_code_runs_on("gfx90a:xnack-", "gfx90a:sramecc+:xnack-"));
  CHECK(amd_code_runs_on("gfx11-generic", "gfx1151"));
  CHECK(amd_code_runs_on("gfx9-4-generic:sramecc+", "gfx950:sramecc+"));
  CHECK_FALSE(amd_code_runs_on("gfx90a:xnack+", "gfx90a:sramecc+:xnack-"));
  CHECK_FALSE(amd_code_runs_on("gfx1030", "gfx1031"));
  CHECK_FALSE(amd_code_runs_on("gfx9-generic", "gfx90a"));
  CHECK(amd_code_runs_on("gfx12-5-generic", "gfx1250"));
  CHECK(amd_code_runs_on("gfx11-7-generic", "gfx1170"));
  CHECK_FALSE(amd_code_runs_on("gfx12-generic", "gfx1250"));
  CHECK_FALSE(amd_code_runs_on("gfx11-generic", "gfx1170"));
  CHECK_FALSE(amd_code_runs_on("gfx11-generic", "gfx1109"));
  for (const char* text : {"gfx90a", "gfx1030", "gfx10-3-generic", "gfx942:sramecc+:xnack-"})
    CHECK(container::is_amd_target(text));
  for (const char* text : {"gfx", "gfx9", "gfx90a:", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx../x", "sm_90"})
    CHECK_FALSE(container::is_amd_target(text));
}

}  // namespace
}  // namespace cubin::image
