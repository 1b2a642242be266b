#include "device_data/kernels.hpp"

#include "cubin/compiler.hpp"

namespace cubin::device_data {
namespace {

std::shared_ptr<const plan::Code> compile(const std::string& definitions, std::size_t constant_count,
                                          const device::Properties& device) {
  constexpr const char* kName = "<data kernels>";
  std::string source = formatted(R"(#include "device_data/passes.cuh"
namespace cubin::device_data {{
static_assert(sizeof(data::Comparison) == {} && sizeof(CompareJob) == {});
extern "C" {{
__constant__ Word constants[{}];
}}
{}}}
)",
                                 sizeof(data::Comparison), sizeof(CompareJob), constant_count, definitions);
  compiler::Output output = compiler::compile({.source = std::move(source),
                                               .name = kName,
                                               .architecture = device.architecture.text(),
                                               .options = {"-std=c++17", "--fmad=false", "--device-int128", "-w"},
                                               .headers = kernel_headers()});
  const bool takes_ptx = output.cubin.empty() || device.runs_only_ptx;
  const InputFile file(kName, takes_ptx ? Bytes(output.ptx.begin(), output.ptx.end()) : std::move(output.cubin));
  return std::make_shared<const plan::Code>(plan::Code{file, image::list_images(file.bytes()).front()});
}

}  // namespace

std::string kernel_source(std::string_view name, std::string_view job_type, std::string_view body) {
  return formatted("extern \"C\" __global__ void {}({} job) {{ {}; }}\n", name, job_type, body);
}

Kernels::Kernels(const std::string& definitions, std::size_t constant_count, device::Device& device)
    : device_(device), code_(std::async(compile, definitions, constant_count, device.properties())) {}

plan::LoadedModule& Kernels::load() {
  if (!module_) {
    module_.emplace(code_.get(), device_);
    constants_ = module_->address_of("constants");
    status_ = module_->address_of("status");
  }
  return *module_;
}

void Kernels::start(std::span<const Word> constants) {
  load();
  if (!constants.empty())
    device_.upload(constants_, {reinterpret_cast<const std::uint8_t*>(constants.data()), constants.size_bytes()});
  device_.upload(status_, bytes_of(KernelStatus()));
}

LaunchConfig Kernels::config_for(std::uint64_t tasks) const {
  constexpr unsigned kThreads = 256;
  constexpr std::uint64_t kBlocksPerMultiprocessor = 16;
  const std::uint64_t most = kBlocksPerMultiprocessor * device_.properties().multiprocessors;
  return {static_cast<unsigned>(std::min(tasks / kThreads + 1, most)), kThreads};
}

KernelStatus Kernels::finish() {
  KernelStatus status;
  device_.synchronize();
  device_.download({reinterpret_cast<std::uint8_t*>(&status), sizeof status}, status_);
  return status;
}

std::shared_ptr<Kernels> KernelCache::get(const std::string& definitions, std::size_t constant_count) {
  constexpr std::size_t kMostKept = 32;
  if (loaded_.size() >= kMostKept) loaded_.clear();
  std::shared_ptr<Kernels>& kernels = loaded_[{definitions, constant_count}];
  if (!kernels) kernels = std::make_shared<Kernels>(definitions, constant_count, device_);
  return kernels;
}

}  // namespace cubin::device_data
