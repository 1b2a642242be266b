// Runs a maker, and learns why it stopped.
#pragma once

#include <exception>

#include "device_data/program.hpp"
#include "support/deadline.hpp"

namespace cubin::device_data {

/// Thrown where the device cannot go on: it has no room, an integer is beyond 64 bits, or an expression has an error,
/// which the host words. The host then does the work.
struct Doubt : std::exception {};

/// Room for the device's own work. Throws Doubt if there is none.
std::unique_ptr<device::Memory> allocate_scratch(device::Device& device, std::uint64_t size);

/// Waits for the job, of which the elements and addresses must be set. Throws Doubt, or what the host would for the
/// first element that reads an unwritten one.
void make(const Maker& maker, MakeJob job, Kernels& kernels, std::span<const Word> words, const Deadline& deadline);

}  // namespace cubin::device_data
