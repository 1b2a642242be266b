#include "device/transfer.hpp"

#include <atomic>

#include "support/parallel.hpp"

namespace cubin::device {
namespace {

constexpr std::uint64_t kBytesPerThread = std::uint64_t{2} << 20;  // One core is slower than the bus.

}  // namespace

Bytes download(Device& device, Address source, std::uint64_t size) {
  Bytes bytes(size);
  device.download(bytes, source);
  return bytes;
}

void upload(Device& device, Address destination, const InputFile& file) {
  const std::span<std::uint8_t> staging = device.staging();
  for (std::uint64_t done = 0, size = file.bytes().size(); done < size; done += staging.size()) {
    const std::span<std::uint8_t> piece = staging.first(std::min(staging.size(), size - done));
    parallel_for(piece.size(), kBytesPerThread, [&](std::uint64_t begin, std::uint64_t end) {
      file.read_at(done + begin, piece.subspan(begin, end - begin));
    });
    device.upload(destination + done, piece);
  }
}

std::uint64_t hash_of(Device& device, Address source, std::uint64_t size) {
  const std::span<std::uint8_t> staging = device.staging();
  std::atomic<std::uint64_t> hash = 0;
  for (std::uint64_t done = 0; done < size; done += staging.size()) {
    const std::span<std::uint8_t> piece = staging.first(std::min(staging.size(), size - done));
    device.download(piece, source + done);
    parallel_for(piece.size(), kBytesPerThread, [&](std::uint64_t begin, std::uint64_t end) {
      hash += std::hash<std::string_view>()(as_text(piece.subspan(begin, end - begin))) * (2 * (done + begin) + 1);
    });
  }
  return hash;
}

}  // namespace cubin::device
