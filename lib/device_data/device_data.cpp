#include "device_data/device_data.hpp"

#include "data/fill.hpp"
#include "data/pattern.hpp"
#include "device/transfer.hpp"
#include "device_data/constant_table.hpp"

namespace cubin::device_data {
namespace {

constexpr std::uint64_t kWindowBytes = std::uint64_t{256} << 20;

device::Address address_in(const std::unique_ptr<device::Memory>& table) { return table ? table->address() : 0; }

}  // namespace

DeviceData::DeviceData(const Program& program, const plan::Plan& plan, unsigned trial,
                       std::span<const device::Address> addresses, KernelCache& cache)
    : program_(program),
      plan_(plan),
      cache_(cache),
      device_(cache.device()),
      words_(program.words),
      buffers_(plan.buffers.size()) {
  const Deadline deadline(plan.timeout);
  words_[ConstantTable::kTrial] = trial;
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    for (const std::size_t slot :
         {ConstantTable::address(index), ConstantTable::initial(index), ConstantTable::final(index)})
      words_[slot] = addresses[index];
  }
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    if (!plan.buffers[index].init) fill(index, deadline);
  }
  for (const std::size_t index : plan.fill_order) {
    if (plan.buffers[index].init) fill(index, deadline);
  }
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    if (plan.buffers[index].expect && !plan.buffers[index].expects_from_final()) prepare_expectation(index, deadline);
  }
}

void DeviceData::fill(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& buffer = plan_.buffers[index];
  const Program::Buffer& makers = program_.buffers[index];
  const device::Address address = words_[ConstantTable::address(index)];
  const bool is_lost = makers.is_read && !buffer.is_input();
  if (makers.initial && !makers.initial->has_loop && !buffer.variable && !is_lost)
    return compute(*makers.initial, {0, buffer.layout.count, address}, deadline);
  keep_initial(index, deadline);
  if (buffer.init) device_.copy(address, buffers_[index].initial->address(), buffer.layout.size_in_bytes());
}

void DeviceData::keep_initial(std::size_t index, const Deadline& deadline) {
  const plan::Buffer& buffer = plan_.buffers[index];
  buffers_[index].initial = table_like(index);
  const device::Address table = words_[ConstantTable::initial(index)] = buffers_[index].initial->address();
  if (const std::optional<Maker>& maker = program_.buffers[index].initial) {
    compute(*maker, {0, buffer.layout.count, table}, deadline);
  } else if (buffer.init) {
    send(*buffer.init, index, table, deadline);
  } else {
    device_.copy(table, words_[ConstantTable::address(index)], buffer.layout.size_in_bytes());
  }
}

void DeviceData::prepare_expectation(std::size_t index, const Deadline& deadline) {
  const std::uint64_t count = plan_.buffers[index].layout.count;
  const Program::Buffer& makers = program_.buffers[index];
  Buffer& tables = buffers_[index];
  if (makers.selected) {
    if (!tables.selected) tables.selected = allocate_scratch(device_, count);
    compute(*makers.selected, {0, count, tables.selected->address()}, deadline);
  }
  if (!tables.expected && (!makers.expected || makers.expected->has_loop)) tables.expected = table_like(index);
  if (!makers.expected) return send(plan_.buffers[index].expect.value(), index, tables.expected->address(), deadline);
  compute(*makers.expected, {0, count, address_in(tables.expected), address_in(tables.selected)}, deadline);
}

void DeviceData::collect() {
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    if (!plan_.buffers[index].variable) continue;
    buffers_[index].final = table_like(index);
    words_[ConstantTable::final(index)] = buffers_[index].final->address();
    device_.copy(words_[ConstantTable::final(index)], words_[ConstantTable::address(index)],
                 plan_.buffers[index].layout.size_in_bytes());
  }
}

// Expressions read an input where it is. So one that a kernel has changed is made again, before anything reads it.
void DeviceData::survey_inputs(const Deadline& deadline) {
  for (const std::size_t index : plan_.fill_order) {
    Buffer& input = buffers_[index];
    if (!plan_.buffers[index].is_input() || input.survey_as_input) continue;
    input.survey_as_input = survey_buffer(index, deadline);
    if (input.survey_as_input->has(data::kChanged) && program_.buffers[index].is_read && !input.initial)
      keep_initial(index, deadline);
  }
}

data::Survey DeviceData::survey(std::size_t index, const Deadline& deadline) {
  survey_inputs(deadline);
  if (const std::optional<data::Survey>& known = buffers_[index].survey_as_input) return *known;
  if (plan_.buffers[index].expects_from_final()) prepare_expectation(index, deadline);
  return survey_buffer(index, deadline);
}

data::Survey DeviceData::survey_buffer(std::size_t index, const Deadline& deadline) {
  data::Survey whole;
  Kernels& kernels = *program_.kernels;
  for_windows(index, deadline, [&](const CheckJob& job) {
    kernels.start(words_);
    kernels.launch(program_.buffers[index].scan, kernels.config_for(job.count / kNeighbours), job);
    whole.signs |= kernels.finish().signs;
  });
  if (!whole.has(data::kProblemSigns)) return whole;

  constexpr unsigned kThreads = 128;
  std::vector<data::Survey> parts(std::min<std::uint64_t>(plan_.buffers[index].layout.count / kThreads / 16 + 1,
                                                          std::uint64_t{4} * device_.properties().multiprocessors));
  const std::span bytes(reinterpret_cast<std::uint8_t*>(parts.data()), parts.size() * sizeof(data::Survey));
  const Table surveys = allocate_scratch(device_, bytes.size());
  device_.upload(surveys->address(), bytes);
  const std::shared_ptr<Kernels> surveyor = survey_kernels(cache_);
  for_windows(index, Deadline(plan_.timeout), [&](CheckJob job) {
    job.surveys = surveys->address();
    surveyor->launch("survey_window", {static_cast<unsigned>(parts.size()), kThreads}, job);
    device_.synchronize();
  });
  device_.download(bytes, surveys->address());
  for (const data::Survey& part : parts) whole.merge(part);
  return whole;
}

void DeviceData::for_windows(std::size_t index, const Deadline& deadline, const std::function<void(CheckJob)>& check) {
  const plan::Buffer& buffer = plan_.buffers[index];
  const Program::Buffer& makers = program_.buffers[index];
  const Buffer& tables = buffers_[index];
  const unsigned size = size_of(buffer.layout.type);
  const std::uint64_t length = std::min(buffer.layout.count, kWindowBytes / size);
  CheckJob job{.rule = {buffer.layout.type, buffer.tolerance, !buffer.is_poisoned()},
               .poison = poison_of(index),
               .has_expected_values = buffer.expect.has_value(),
               .selected = address_in(tables.selected),
               .unwritten = words_[ConstantTable::unwritten(index)],
               .axes = data::axes_of(buffer.layout)};
  const auto window = [&](const Table& table, const std::optional<Maker>& maker, Table& scratch, Word selected) {
    if (table) return table->address() + job.first * size;
    if (!scratch) scratch = allocate_scratch(device_, length * size);
    compute(maker.value(), {job.first, job.count, scratch->address(), selected}, deadline);
    return scratch->address();
  };
  Table initial;
  Table expected;
  for (; job.first < buffer.layout.count; job.first += length) {
    job.count = std::min(length, buffer.layout.count - job.first);
    job.final = words_[ConstantTable::final(index)] + job.first * size;
    if (job.rule.has_initial_values) job.initial = window(tables.initial, makers.initial, initial, 0);
    if (job.has_expected_values) job.expected = window(tables.expected, makers.expected, expected, job.selected);
    check(job);
  }
}

unsigned DeviceData::weigh_assertion(std::size_t assertion, const Deadline& deadline) {
  survey_inputs(deadline);
  const Table result = allocate_scratch(device_, 1);
  compute(program_.assertions[assertion], {0, 1, result->address()}, deadline);
  return device::download(device_, result->address(), 1).front();
}

void DeviceData::mark_poison(std::size_t index, device::Address flags, bool starts_set) {
  const std::uint64_t count = plan_.buffers[index].layout.count;
  Kernels& kernels = *program_.kernels;
  kernels.launch("mark", kernels.config_for(count),
                 MarkJob{count, poison_of(index), words_[ConstantTable::final(index)], flags, starts_set});
  device_.synchronize();
}

void DeviceData::limit_unwritten(std::size_t index, device::Address flags) {
  words_[ConstantTable::unwritten(index)] = flags;
}

std::optional<Bytes> DeviceData::costly_expectation(std::size_t index) const {
  const plan::Buffer& buffer = plan_.buffers[index];
  const Table& table = buffers_[index].expected;
  if (!table || !program_.buffers[index].expected || buffer.expect_where || buffer.expects_from_final())
    return std::nullopt;
  return device::download(device_, table->address(), buffer.layout.size_in_bytes());
}

void DeviceData::compute(const Maker& maker, const MakeJob& job, const Deadline& deadline) {
  make(maker, job, *program_.kernels, words_, deadline);
}

void DeviceData::send(const data::Source& source, std::size_t index, device::Address destination,
                      const Deadline& deadline) {
  if (const auto* const file = std::get_if<InputFile>(&source)) return device::upload(device_, destination, *file);
  std::vector<expr::BufferView> views;
  for (std::size_t each = 0; each < buffers_.size(); ++each)
    views.push_back({.layout = &plan_.buffers[each].layout, .address = words_[ConstantTable::address(each)]});
  Bytes values;
  try {
    values = data::fill(plan_.buffers[index].layout, source, {views, deadline});
  } catch (const Error&) {
    throw Doubt();  // A `where` may leave that element out.
  }
  device_.upload(destination, values);
}

DeviceData::Table DeviceData::table_like(std::size_t index) const {
  return allocate_scratch(device_, plan_.buffers[index].layout.size_in_bytes());
}

numeric::Poison DeviceData::poison_of(std::size_t index) const {
  return {plan_.buffers[index].layout.type, index, static_cast<unsigned>(words_[ConstantTable::kTrial])};
}

}  // namespace cubin::device_data
