#include "runner/host_data.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace cubin::runner {
namespace {

/// The machine's, or less in a container.
double usable_memory() {
  double bytes = static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

/// Better a message now than the kernel's out-of-memory killer later.
void check_host_memory(const plan::Plan& plan) {
  static const double installed = usable_memory();
  double needed = 0;
  for (const plan::Buffer& buffer : plan.buffers) {
    const int copies = buffer.expect ? 3 : 2;  // Before, after, and expected.
    needed += static_cast<double>(buffer.layout.size_in_bytes()) * copies;
    if (needed <= installed) continue;
    unsupported_at(buffer.where,
                   "with buffer {}, the case needs {:.1f} GiB of host memory, but this machine has {:.1f}",
                   buffer.layout.name, needed / 0x1p30, installed / 0x1p30);
  }
}

}  // namespace

bool HostData::is_known(const expr::Expression& expression) const {
  const std::vector<std::size_t>& reads = expression.initial_reads;
  return !expression.reads_final && std::all_of(reads.begin(), reads.end(), [this](std::size_t read) {
    return buffers_[read].initial.has_value();
  });
}

bool HostData::is_known(const data::Source& source) const {
  const auto expressions = data::expressions_of(source);
  return std::all_of(expressions.begin(), expressions.end(),
                     [this](const auto& expression) { return is_known(expression); });
}

void HostData::prepare() {
  check_host_memory(plan_);
  const Deadline deadline(plan_.timeout);
  std::vector<expr::BufferView> visible = views();
  for (const std::size_t index : plan_.fill_order) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (!buffer.init || !is_known(*buffer.init)) continue;
    buffers_[index].initial = data::fill(buffer.layout, *buffer.init, {visible, deadline});
    visible[index] = view_of(index);
  }
  for (std::size_t index = 0; index < size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (buffers_[index].expectation) continue;  // The device computed it.
    if (buffer.expect && is_known(*buffer.expect) && (!buffer.expect_where || is_known(*buffer.expect_where))) {
      buffers_[index].expectation = expectation_of(index, visible, deadline);
    }
  }
}

void HostData::poison(unsigned trial) {
  for (std::size_t index = 0; index < size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (buffer.is_poisoned())
      buffers_[index].initial = data::fill_poison({buffer.layout.type, index, trial}, buffer.layout.count);
  }
}

void HostData::make_guards(unsigned trial) {
  for (std::size_t index = 0; index < size(); ++index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (buffer.variable) continue;  // Its neighbours are the module's other variables.
    const numeric::Poison poison{buffer.layout.type, index, trial};
    const std::uint64_t guard_count = kGuardBytes / size_of(buffer.layout.type);
    for (const auto first : {-static_cast<std::int64_t>(guard_count), static_cast<std::int64_t>(buffer.layout.count)}) {
      buffers_[index].guards.push_back({first, data::fill_guard(poison, first, guard_count), {}});
    }
  }
}

data::Expectation HostData::expectation_of(std::size_t index, std::span<const expr::BufferView> visible,
                                           const Deadline& deadline) const {
  const plan::Buffer& buffer = plan_.buffers[index];
  data::Expectation expectation;
  if (buffer.expect_where)
    expectation.selected = data::select(buffer.layout, *buffer.expect_where, {visible, deadline});
  expectation.values = data::fill(buffer.layout, buffer.expect.value(), {visible, deadline},
                                  expectation.selected ? &*expectation.selected : nullptr);
  return expectation;
}

expr::BufferView HostData::view_of(std::size_t index) const {
  const HostBuffer& buffer = buffers_[index];
  return {&plan_.buffers[index].layout, buffer.initial ? buffer.initial->data() : nullptr,
          buffer.final ? buffer.final->data() : nullptr, buffer.unwritten.empty() ? nullptr : buffer.unwritten.data(),
          buffer.address};
}

std::vector<expr::BufferView> HostData::views() const {
  std::vector<expr::BufferView> views(size());
  for (std::size_t index = 0; index < size(); ++index) views[index] = view_of(index);
  return views;
}

}  // namespace cubin::runner
