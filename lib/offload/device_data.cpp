#include "offload/device_data.hpp"

#include "offload/signs.hpp"
#include "offload/words.hpp"

namespace cubin::offload {
namespace {

bool needs_host(unsigned signs) {
  const auto passes_by_tolerance = [signs](unsigned fails, unsigned differs) {
    return (signs & (fails | differs)) == differs;
  };
  const bool selects_nothing = (signs & (kCompared | kLeftOut)) == kLeftOut;
  return (signs & kDoubt) != 0 || selects_nothing || passes_by_tolerance(kZerosFail, kZerosDiffer) ||
         passes_by_tolerance(kInitialFails, kInitialDiffers);
}

bool are_clear(const std::vector<unsigned>& signs) { return std::none_of(signs.begin(), signs.end(), needs_host); }

const InputFile* file_in(const std::optional<data::Source>& source) {
  return source ? std::get_if<InputFile>(&*source) : nullptr;
}

}  // namespace

DeviceData::DeviceData(const Program& program, const plan::Plan& plan, device::Device& device)
    : program_(program), plan_(plan), device_(device), module_(device.load(program.code.image)) {}

std::unique_ptr<DeviceData> DeviceData::fill(const Program& program, const plan::Plan& plan, unsigned trial,
                                             std::span<const device::Address> addresses, device::Device& device) {
  std::unique_ptr<DeviceData> data;
  try {
    data = std::make_unique<DeviceData>(program, plan, device);
    data->upload_words(trial, addresses);
  } catch (const Error& error) {  // A compiler that is newer than the driver, or no room for the copies.
    if (error.kind() == ErrorKind::fault) throw;
    return nullptr;
  }
  for (const std::size_t index : plan.fill_order) {
    if (plan.buffers[index].init) data->launch("fill", index);
  }
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    if (plan.buffers[index].is_poisoned()) data->launch("fill", index);
  }
  return are_clear(data->take_signs()) ? std::move(data) : nullptr;
}

bool DeviceData::is_clear() {
  device_.upload(module_->address_of("start_time"), Bytes(sizeof(std::uint64_t)));
  for (std::size_t index = 0; index < plan_.buffers.size(); ++index) {
    if (program_.buffers[index].has_check) launch("check", index);
  }
  const std::vector<unsigned> signs = take_signs();
  has_intact_inputs_ = true;
  for (std::size_t index = 0; index < signs.size(); ++index)
    has_intact_inputs_ &= plan_.buffers[index].expect || signs[index] == 0;
  return are_clear(signs);
}

std::optional<Bytes> DeviceData::expected_values(std::size_t buffer) {
  const numeric::Layout& layout = plan_.buffers[buffer].layout;
  if (!program_.buffers[buffer].shares_expected || !has_intact_inputs_) return std::nullopt;
  device::Address address = 0;
  try {
    address = allocate_like(layout, nullptr);
  } catch (const Error&) {
    return std::nullopt;  // No room.
  }

  device_.upload(module_->address_of("words") + Words::kScratch * sizeof address, bytes_of(address));
  launch("expected", buffer);
  if (!are_clear(take_signs())) return std::nullopt;
  Bytes values(layout.size_in_bytes());
  device_.download(values, address);
  return values;
}

device::Address DeviceData::allocate_like(const numeric::Layout& layout, const InputFile* contents) {
  const device::Address address =
      allocations_.emplace_back(device_.allocate({layout.name, std::max<std::uint64_t>(layout.size_in_bytes(), 1)}))
          ->address();
  if (contents != nullptr) device_.upload(address, contents->bytes());
  return address;
}

void DeviceData::upload_words(unsigned trial, std::span<const device::Address> addresses) {
  constexpr double kLongestSeconds = 1e9;  // Its nanoseconds fit a word.
  std::vector<std::uint64_t> words = program_.words;
  words[Words::kTrial] = trial;
  words[Words::kNanoseconds] = static_cast<std::uint64_t>(std::min(plan_.timeout, kLongestSeconds) * 1e9);
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    words[Words::address_slot(index)] = addresses[index];
    const plan::Buffer& buffer = plan_.buffers[index];
    const InputFile* const initial = file_in(buffer.init);
    const bool has_copy = initial != nullptr || program_.buffers[index].needs_copy;
    words[Words::initial_slot(index)] = has_copy ? allocate_like(buffer.layout, initial) : addresses[index];
    if (const InputFile* const expected = file_in(buffer.expect))
      words[Words::expected_slot(index)] = allocate_like(buffer.layout, expected);
  }
  device_.upload(module_->address_of("words"),
                 {reinterpret_cast<const std::uint8_t*>(words.data()), words.size() * sizeof(std::uint64_t)});
}

void DeviceData::launch(const char* job, std::size_t buffer) {
  constexpr unsigned kThreads = 256;
  constexpr std::uint64_t kBlocksPerMultiprocessor = 16;
  const std::uint64_t needed = plan_.buffers[buffer].layout.count / kThreads / program_.buffers[buffer].run + 1;
  const auto blocks =
      static_cast<unsigned>(std::min(needed, kBlocksPerMultiprocessor * device_.properties().multiprocessors));
  kernels_.emplace_back(module_->kernel(formatted("{}{}", job, buffer)))->launch({blocks, kThreads}, {});
}

std::vector<unsigned> DeviceData::take_signs() {
  std::vector<unsigned> signs(plan_.buffers.size());
  const std::size_t size = signs.size() * sizeof(unsigned);
  const device::Address address = module_->address_of("signs");
  device_.synchronize();
  device_.download({reinterpret_cast<std::uint8_t*>(signs.data()), size}, address);
  device_.upload(address, Bytes(size));
  return signs;
}

}  // namespace cubin::offload
