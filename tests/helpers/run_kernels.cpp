// usage: run-kernels DEVICE MODULE THREADS INPUT_BYTES OUTPUT_BYTES < inputs > outputs
//
// Launches each kernel of a module, in order of name, as kernel(input, output) in one block, or in one cluster if it
// requires one. Each takes its share of standard input, and its output starts as zeros.
#include <iostream>

#include "device/selection.hpp"
#include "support/descriptor.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"

namespace cubin {
namespace {

void run_kernels(const std::vector<std::string>& arguments) {
  const auto device = device::open_device(device::Selection::parse(arguments.at(1)));
  const InputFile file(arguments.at(2));
  const image::Image image = image::list_images(file.bytes()).front();
  const auto module = device->load(image);
  const auto threads = static_cast<unsigned>(std::stoul(arguments.at(3)));
  Bytes input(std::stoul(arguments.at(4)));
  const std::size_t output_size = std::stoul(arguments.at(5));
  const auto input_memory = device->allocate({"input", input.size()});
  const auto output_memory = device->allocate({"output", output_size});
  std::array addresses{input_memory->address(), output_memory->address()};
  std::array<void*, 2> pointers{addresses.data(), addresses.data() + 1};

  const Descriptor standard_input(0);
  const Descriptor standard_output(1);
  for (const image::Kernel& kernel : image::read_contents(image).kernels) {
    if (standard_input.read(input) != input.size()) refuse("there is no input for {}", kernel.symbol);
    Bytes output(output_size);
    device->upload(addresses[0], input);
    device->upload(addresses[1], output);
    const auto [x, y, z] = kernel.constraints.required_cluster.value_or(image::Extent{1, 1, 1});
    const LaunchConfig config{{x, y, z}, threads};
    in_context(kernel.symbol, [&] {
      module->kernel(kernel.symbol)->launch(config, pointers);
      device->synchronize();
    });
    device->download(output, addresses[1]);
    standard_output.write(output);
  }
}

}  // namespace
}  // namespace cubin

int main(int argc, char** argv) {
  try {
    cubin::run_kernels({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
