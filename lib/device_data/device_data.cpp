#include "device_data/device_data.hpp"

#include <set>

#include "data/pattern.hpp"
#include "data/rows.hpp"
#include "device/transfer.hpp"
#include "device_data/constant_table.hpp"
#include "device_data/device_reader.hpp"
#include "device_data/row_sorter.hpp"

namespace cubin::device_data {
namespace {

using case_data::HostFallback;

constexpr std::uint64_t kChunkBytes = std::uint64_t{256} << 20;

device::Address address_or_zero(const std::shared_ptr<device::Memory>& memory) {
  return memory ? memory->address() : 0;
}

/// Null if no execution has narrowed the mask yet.
std::shared_ptr<device::Memory> memory_of(const case_data::UnwrittenMask& mask) {
  if (std::holds_alternative<data::Mask>(mask)) throw HostFallback("an earlier execution's data is on the host");
  const auto* const memory = std::get_if<std::shared_ptr<device::Memory>>(&mask);
  return memory != nullptr ? *memory : nullptr;
}

}  // namespace

DeviceData::DeviceData(const case_data::Placement& placement, const Program& program, KernelCache& cache)
    : CaseData(placement),
      program_(program),
      kernels_(*program.kernels),
      cache_(cache),
      device_(cache.device()),
      constants_(program.constants),
      filler_(kernels_, cache_, constants_),
      stored_(placement.buffers.size()) {
  constants_[ConstantTable::kExecution] = placement.execution;
  for (std::size_t index = 0; index < stored_.size(); ++index) {
    for (const std::size_t slot :
         {ConstantTable::address(index), ConstantTable::initial(index), ConstantTable::final(index)})
      constants_[slot] = placement.buffers[index].address;
  }
  fill();
}

DeviceData::DeviceData(const case_data::Placement& placement, const Program& program, const DeviceData& base)
    : CaseData(placement),
      program_(program),
      kernels_(*program.kernels),
      cache_(base.cache_),
      device_(base.device_),
      constants_(program.constants),
      filler_(kernels_, cache_, constants_),
      stored_(base.stored_) {
  std::copy_n(base.constants_.begin(), ConstantTable::address(stored_.size()), constants_.begin());
  stored_.resize(placement.buffers.size());
}

void DeviceData::compute(const plan::Array& array, const Deadline& deadline) {
  if (plan_.buffers[array.buffer].is_let) return store_let(array.buffer, deadline);
  if (array.role == plan::Array::Role::initial) return fill_buffer(array.buffer, deadline);
  compute_expected(array.buffer, deadline);
}

void DeviceData::fill_buffer(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& buffer = plan_.buffers[index];
  const Program::Buffer& kernels = program_.buffers[index];
  const device::Address address = placement_.buffers[index].address;
  const bool is_read_but_overwritten = kernels.is_read && !buffer.is_input();
  if (kernels.initial && !kernels.initial->has_loop && !buffer.variable && !is_read_but_overwritten) {
    filler_.run(*kernels.initial, {0, buffer.layout.count, address}, deadline);
    return;
  }
  store_initial(index, deadline);
  if (buffer.init) device_.copy(address, stored_[index].initial->address(), buffer.layout.size_in_bytes());
}

void DeviceData::store_initial(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& buffer = plan_.buffers[index];
  stored_[index].initial = allocate(buffer.layout.size_in_bytes());
  const device::Address copy = constants_[ConstantTable::initial(index)] = stored_[index].initial->address();
  if (const std::optional<FillKernel>& kernel = program_.buffers[index].initial) {
    filler_.run(*kernel, {0, buffer.layout.count, copy}, deadline);
  } else if (buffer.init) {
    upload(*buffer.init, index, copy, deadline);
  } else {
    device_.copy(copy, placement_.buffers[index].address, buffer.layout.size_in_bytes());
  }
}

void DeviceData::store_let(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& let = plan_.buffers[index];
  const Scratch values = allocate(let.layout.size_in_bytes());
  bool has_dropped_nan = false;
  if (const std::optional<FillKernel>& kernel = program_.buffers[index].initial) {
    has_dropped_nan = filler_.run(*kernel, {0, let.layout.count, values->address()}, deadline) != 0;
  } else {
    const data::LetValues computed = compute_recurrence(let.let_value(), deadline);
    device_.upload(values->address(), computed.elements);
    has_dropped_nan = computed.has_dropped_nan;
  }
  if (has_dropped_nan) nan_droppers_.insert(index);
  stored_[index].initial = values;
  constants_[ConstantTable::initial(index)] = values->address();
}

/// Each element may wait for the one before it, so the host computes them, from copies of what they read.
data::LetValues DeviceData::compute_recurrence(const expr::Expression& value, const Deadline& deadline) const {
  if (contains(value.root, [](const expr::Node& node) { return node.op == expr::Op::read_final; }))
    throw HostFallback("a recurrence reads results");
  std::vector<expr::BufferView> views = placement_.views();
  std::map<std::size_t, Bytes> inputs;
  for (const std::size_t read : value.initial_reads) {
    if (inputs.contains(read)) continue;
    inputs[read] =
        device::download(device_, constants_[ConstantTable::initial(read)], views[read].layout->size_in_bytes());
    views[read].initial = inputs[read].data();
  }
  return data::compute_let(value, false, {views, deadline}).value();
}

/// Values that are cheap to compute are not stored. They are computed here only to find their errors.
void DeviceData::compute_expected(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& buffer = plan_.buffers[index];
  const std::uint64_t count = buffer.layout.count;
  const Program::Buffer& kernels = program_.buffers[index];
  Stored& stored = stored_[index];
  if (kernels.selected) {
    if (!stored.selected) stored.selected = allocate(count);
    filler_.run(*kernels.selected, {0, count, stored.selected->address()}, deadline);
  }
  if (!stored.expected && (!kernels.expected || kernels.expected->has_loop || buffer.sorts_expected))
    stored.expected = allocate(buffer.layout.size_in_bytes());
  if (!kernels.expected) return upload(buffer.expect.value(), index, stored.expected->address(), deadline);
  const Word selected = buffer.sorts_expected ? 0 : address_or_zero(stored.selected);
  filler_.run(*kernels.expected, {0, count, address_or_zero(stored.expected), selected}, deadline);
  if (buffer.sorts_expected) sort_rows(cache_, buffer.layout, stored.expected->address());
}

void DeviceData::upload(const data::Source& source, std::size_t index, device::Address destination,
                        const Deadline& deadline) {
  if (const auto* const file = std::get_if<InputFile>(&source)) return device::upload(device_, destination, *file);
  Bytes values;
  try {
    values = data::fill(plan_.buffers[index].layout, source, {placement_.views(), deadline});
  } catch (const Error&) {
    throw HostFallback("a list has an item with an error");  // It is no error if a `where` leaves that item out.
  }
  device_.upload(destination, values);
}

/// Makes the results readable by kernels, once. Variables are copied to aligned global memory. Expressions read an
/// input in place, so an input that the launches changed is computed again into a copy.
void DeviceData::prepare_reads(const Deadline& deadline) {
  if (has_prepared_reads_) return;
  for (std::size_t index = 0; index < stored_.size(); ++index) {
    if (!plan_.buffers[index].variable) continue;
    const std::uint64_t size = plan_.buffers[index].layout.size_in_bytes();
    stored_[index].final = allocate(size);
    constants_[ConstantTable::final(index)] = stored_[index].final->address();
    device_.copy(constants_[ConstantTable::final(index)], placement_.buffers[index].address, size);
  }
  for (const plan::Array& array : plan_.arrays) {
    if (!plan_.buffers[array.buffer].is_input()) continue;
    Stored& input = stored_[array.buffer];
    input.input_comparison = compare_buffer(array.buffer, deadline);
    if (input.input_comparison->has(data::kChanged) && program_.buffers[array.buffer].is_read && !input.initial)
      store_initial(array.buffer, deadline);
  }
  has_prepared_reads_ = true;
}

data::Comparison DeviceData::compare(std::size_t buffer, const Deadline& deadline) {
  prepare_reads(deadline);
  if (const std::optional<data::Comparison>& known = stored_[buffer].input_comparison) return *known;
  compute_late_lets_for(buffer, deadline);
  if (plan_.expects_from_final(buffer)) compute_expected(buffer, deadline);
  data::Comparison whole = compare_buffer(buffer, deadline);
  if (plan_.buffers[buffer].is_unordered) add_multisets(whole, buffer, deadline);
  return whole;
}

data::Comparison DeviceData::compare_under(const plan::Plan& extended, std::size_t buffer, const Deadline& deadline) {
  const Program program = compile_program(extended, cache_);
  const case_data::Placement placement = placement_.under(extended);
  DeviceData data(placement, program, *this);
  for (const plan::Array& array : extended.arrays) {
    if (array.buffer >= stored_.size()) data.store_let(array.buffer, deadline);
  }
  return data.compare_buffer(buffer, deadline);
}

data::Comparison DeviceData::scan(Kernels& kernels, const CompareJob& job) {
  kernels.start();
  kernels.launch("scan", kernels.config_for(job.count / kVectorWidth), job);
  const KernelStatus status = kernels.finish();
  data::Comparison found;
  found.flags = status.flags;
  found.spread = status.spread;
  return found;
}

bool DeviceData::differ(device::Address one, device::Address other, std::uint64_t size) {
  kernels_.start();
  kernels_.launch("find_difference", kernels_.config_for(size / kVectorBytes), DifferenceJob{one, other, size});
  return kernels_.finish().flags != 0;
}

/// The verdict comes from the device. Only to name the values of a wrong buffer are the sorted rows downloaded.
void DeviceData::add_multisets(data::Comparison& whole, std::size_t index, const Deadline& deadline) {
  const numeric::Layout& layout = plan_.buffers[index].layout;
  const data::Rule rule = plan_.buffers[index].rule();
  const std::uint64_t size = layout.size_in_bytes();
  const Scratch got = allocate(size);
  const Scratch want = allocate(size);
  const Scratch initial = rule.has_initial_values ? allocate(size) : want;
  for_each_chunk(index, deadline, [&](const CompareJob& job) {
    const auto keep = [&](const Scratch& copy, Word chunk) {
      device_.copy(copy->address() + job.first * size_of(layout.type), chunk, job.count * size_of(layout.type));
    };
    keep(got, job.final);
    keep(want, job.expected);
    if (rule.has_initial_values) keep(initial, job.initial);
    device_.synchronize();
  });
  for (const Scratch& copy : std::set{got, want, initial})
    sort_rows(cache_, layout, copy->address(), address_or_zero(stored_[index].selected));
  const CompareJob job{.count = layout.count,
                       .rule = data::rule_for_sorted(rule),
                       .has_expected_values = true,
                       .final = got->address(),
                       .expected = want->address(),
                       .initial = initial->address()};
  if (!data::add_sorted(whole, rule, scan(*program_.buffers[index].sorted_scan, job))) return;
  data::add_unmatched(whole, rule, layout, device::download(device_, got->address(), size),
                      device::download(device_, want->address(), size));
}

/// A quick scan finds the flags and the spread. Only if there is a problem does a slower pass locate the elements.
data::Comparison DeviceData::compare_buffer(std::size_t index, const Deadline& deadline) {
  data::Comparison whole;
  for_each_chunk(index, deadline, [&](const CompareJob& job) {
    if (job.has_expected_values) return whole.merge(scan(*program_.buffers[index].scan, job));
    if (differ(job.final, job.initial, job.count * size_of(job.rule.type))) whole.flags |= data::kChanged;
  });
  if (!whole.has(data::kProblemFlags)) return whole;

  constexpr unsigned kThreads = 128;
  std::vector<data::Comparison> parts(std::min<std::uint64_t>(plan_.buffers[index].layout.count / kThreads / 16 + 1,
                                                              std::uint64_t{4} * device_.properties().multiprocessors));
  const std::span bytes(reinterpret_cast<std::uint8_t*>(parts.data()), parts.size() * sizeof(data::Comparison));
  const Scratch device_parts = allocate(bytes.size());
  device_.upload(device_parts->address(), bytes);
  const std::shared_ptr<Kernels> detail = detail_kernels(cache_, plan_.buffers[index].rule());
  for_each_chunk(index, Deadline(plan_.timeout), [&](CompareJob job) {
    job.comparisons = device_parts->address();
    detail->launch("compare_chunk", {static_cast<unsigned>(parts.size()), kThreads}, job);
    device_.synchronize();
  });
  device_.download(bytes, device_parts->address());
  for (const data::Comparison& part : parts) whole.merge(part);
  return whole;
}

void DeviceData::for_each_chunk(std::size_t index, const Deadline& deadline,
                                const std::function<void(CompareJob)>& visit) {
  const plan::Buffer& buffer = plan_.buffers[index];
  const Program::Buffer& kernels = program_.buffers[index];
  const Stored& stored = stored_[index];
  const unsigned size = size_of(buffer.layout.type);
  const std::uint64_t length = std::min(buffer.layout.count, kChunkBytes / size);
  const auto values_of = [this](std::size_t let) {
    return numeric::bit_cast<const std::uint8_t*>(stored_[let].initial->address());
  };
  CompareJob job{.rule = plan_.rule_for(index, values_of),
                 .poison = placement_.poison(index),
                 .has_expected_values = buffer.expect.has_value(),
                 .selected = address_or_zero(stored.selected),
                 .unwritten = address_or_zero(stored.unwritten),
                 .axes = data::axes_of(buffer.layout),
                 .grid = data::grid_of(buffer.layout, buffer.rule())};
  const auto chunk = [&](const Scratch& whole, const std::optional<FillKernel>& kernel, Scratch& room, Word selected) {
    if (whole) return whole->address() + job.first * size;
    if (!room) room = allocate(length * size);
    filler_.run(kernel.value(), {job.first, job.count, room->address(), selected}, deadline);
    return room->address();
  };
  Scratch initial;
  Scratch expected;
  for (; job.first < buffer.layout.count; job.first += length) {
    job.count = std::min(length, buffer.layout.count - job.first);
    job.final = constants_[ConstantTable::final(index)] + job.first * size;
    if (job.rule.has_initial_values) job.initial = chunk(stored.initial, kernels.initial, initial, 0);
    if (job.has_expected_values) job.expected = chunk(stored.expected, kernels.expected, expected, job.selected);
    visit(job);
  }
}

unsigned DeviceData::evaluate_assertion(std::size_t assertion, const Deadline& deadline) {
  prepare_reads(deadline);
  compute_late_lets(plan_.assertions[assertion].initial_reads, deadline);
  const Scratch flags = allocate(1);
  trace_.assign(expr::outermost_reductions(plan_.assertions[assertion].root).size(), {});
  const std::span trace(reinterpret_cast<std::uint8_t*>(trace_.data()), trace_.size() * sizeof(TracedReduction));
  const Scratch device_trace = allocate(trace.size());
  device_.upload(device_trace->address(), trace);
  filler_.run(program_.assertions[assertion],
              {.count = 1, .destination = flags->address(), .trace = device_trace->address()}, deadline);
  device_.download(trace, device_trace->address());
  return device::download(device_, flags->address(), 1).front();
}

case_data::Evidence DeviceData::evidence_for(std::size_t assertion) {
  case_data::Evidence evidence{placement_.views()};
  for (std::size_t index = 0; index < evidence.views.size(); ++index) {
    evidence.readers.push_back(std::make_unique<DeviceReader>(device_, plan_.buffers[index].layout,
                                                              constants_[ConstantTable::initial(index)],
                                                              constants_[ConstantTable::final(index)]));
    evidence.views[index].reader = evidence.readers.back().get();
  }
  const std::vector<const expr::Node*> reductions = expr::outermost_reductions(plan_.assertions[assertion].root);
  for (std::size_t number = 0; number < reductions.size(); ++number) {
    const TracedReduction& traced = trace_[number];
    const auto type =
        reductions[number]->type == expr::Type::real ? numeric::ElementType::f64 : numeric::ElementType::i64;
    if (traced.is_reached != 0)
      evidence.reductions[reductions[number]] = {numeric::decode(type, traced.value), traced.decided_at};
  }
  return evidence;
}

void DeviceData::narrow(std::size_t buffer, case_data::UnwrittenMask& mask) {
  const std::uint64_t count = plan_.buffers[buffer].layout.count;
  const bool is_first = !memory_of(mask);
  if (is_first) mask = allocate(count);
  const std::shared_ptr<Kernels> kernels = cache_.get(kernel_source("narrow", "NarrowJob", "narrow_mask(job)"));
  kernels->launch("narrow", kernels->config_for(count),
                  NarrowJob{count, placement_.poison(buffer), placement_.buffers[buffer].address,
                            memory_of(mask)->address(), is_first});
  device_.synchronize();
}

void DeviceData::limit_unwritten(std::size_t buffer, const case_data::UnwrittenMask& mask) {
  stored_[buffer].unwritten = memory_of(mask);
  constants_[ConstantTable::unwritten(buffer)] = address_or_zero(stored_[buffer].unwritten);
}

case_data::SavedResult DeviceData::save_result(std::size_t buffer) {
  const device::Address result = constants_[ConstantTable::final(buffer)];
  const std::uint64_t size = plan_.buffers[buffer].layout.size_in_bytes();
  try {
    const Scratch copy = allocate(size);
    device_.copy(copy->address(), result, size);
    device_.synchronize();
    return copy;
  } catch (const HostFallback&) {
    return device::download(device_, result, size);
  }
}

/// Only results that differ are downloaded, to locate the elements.
data::ElementSet DeviceData::find_changes(std::size_t buffer, const case_data::SavedResult& earlier) {
  const numeric::Layout& layout = plan_.buffers[buffer].layout;
  const device::Address result = constants_[ConstantTable::final(buffer)];
  const auto* const copy = std::get_if<Scratch>(&earlier);
  if (copy != nullptr && !differ((*copy)->address(), result, layout.size_in_bytes())) return {};
  return find_changes_on_host(buffer, earlier, device::download(device_, result, layout.size_in_bytes()));
}

std::optional<Bytes> DeviceData::costly_expectation(std::size_t buffer) const {
  const plan::Buffer& planned = plan_.buffers[buffer];
  if (const Scratch& values = stored_[buffer].initial; planned.is_let && values && planned.let_value().has_loop())
    return device::download(device_, values->address(), planned.layout.size_in_bytes());
  const Scratch& expected = stored_[buffer].expected;
  if (!expected || !program_.buffers[buffer].expected || planned.expect_where || plan_.expects_from_final(buffer))
    return std::nullopt;
  return device::download(device_, expected->address(), planned.layout.size_in_bytes());
}

}  // namespace cubin::device_data
