#include "python/native/launch.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <memory_resource>

#include "launcher/context.hpp"
#include "python/native/streams.hpp"

namespace cubin::python {
namespace {

struct Options {
  LaunchConfig config{};
  bool has_stream = false;
  bool allows_strides = false;
};

template <typename Number>
Number number_in(PyObject* value, std::string_view what) {
  using Limits = std::numeric_limits<Number>;
  int overflow = 0;
  const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (number == -1 && PyErr_Occurred() != nullptr) refuse_argument("`{}`: {}", what, take_error_text());
  if (overflow != 0 || number < Limits::min() || number > Limits::max())
    refuse_argument("`{}` takes {} to {}, but got {}", what, Limits::min(), Limits::max(), repr_of(value));
  return static_cast<Number>(number);
}

void read_option(std::string_view name, PyObject* value, Options& options) {
  LaunchConfig& config = options.config;
  const bool is_set = value != Py_None;
  if (name == "stream") {
    options.has_stream = is_set;
    if (is_set) config.stream = stream_in(value);
  } else if (name == "shared_bytes") {
    config.shared_bytes = number_in<unsigned>(value, name);
  } else if (name == "cluster") {
    if (is_set) config.cluster = sizes_in(value, name);
  } else if (name == "cooperative") {
    config.cooperative = is_true(value);
  } else if (name == "dependent") {
    config.dependent = is_true(value);
  } else if (name == "priority") {
    if (is_set) config.priority = number_in<int>(value, name);
  } else if (name == "strided") {
    options.allows_strides = is_true(value);
  } else {
    refuse_argument("launch has no keyword `{}`", name);
  }
}

Options read_options(PyObject* const* values, std::size_t positional, PyObject* keywords) {
  if (positional < 2) refuse_argument("launch takes a grid, a block and then the kernel's arguments, all by position");
  Options options{{sizes_in(values[0], "grid"), sizes_in(values[1], "block")}};
  const Py_ssize_t count = keywords != nullptr ? PyTuple_Size(keywords) : 0;
  for (Py_ssize_t index = 0; index < count; ++index)
    read_option(text_in(PyTuple_GetItem(keywords, index)), values[positional + index], options);
  return options;
}

void check_count(const TypedKernel& typed, std::size_t count) {
  const std::size_t wanted = typed.parameters.size();
  if (count == wanted) return;
  refuse_argument("{} takes {}, but got {}{}", typed.name, counted(wanted, "argument"), count,
                  count < wanted ? formatted(": {} is missing", typed.parameters[count].label) : "");
}

void convert_naming(PyObject* value, const Parameter& parameter, const TypedKernel& typed, const Options& options,
                    Argument& into) {
  std::string reason;
  try {
    return convert(value, parameter, options.allows_strides, into);
  } catch (const ArgumentError& error) {
    reason = error.what();
  } catch (const PythonError&) {
    reason = take_error_text();
  }
  refuse_argument("{} of {}: {}", parameter.label, typed.name, reason);
}

/// Refuses an array that is not on the GPU of `other`.
void check_devices(const TypedKernel& typed, std::span<const Argument> arguments, int device, std::string_view other) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index].device.value_or(device) == device) continue;
    refuse_argument("{} of {}: the array is on cuda:{}, but {} is on cuda:{}", typed.parameters[index].label,
                    typed.name, *arguments[index].device, other, device);
  }
}

/// Empty if no array tells.
std::optional<int> device_of(const TypedKernel& typed, std::span<const Argument> arguments) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (!arguments[index].device) continue;
    check_devices(typed, arguments, *arguments[index].device, typed.parameters[index].label);
    return arguments[index].device;
  }
  return std::nullopt;
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  detail::check(detail::driver().cuStreamIsCapturing(stream, &status), "cannot query the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/// For arrays of a framework that hides its streams. DLPack has made the default stream wait for their contents. The
/// framework cannot be made to wait in turn, and would read or free them while the kernel runs.
void launch_and_wait(const TypedKernel& typed, const LaunchConfig& config, void** values) {
  const detail::StreamScope scope(config.stream);
  if (is_capturing(config.stream)) return typed.kernel.launch_unchecked(config, values);
  if (config.stream != nullptr) detail::check(detail::driver().cuStreamSynchronize(nullptr), "earlier work failed");
  typed.kernel.launch_unchecked(config, values);
  detail::check(detail::driver().cuStreamSynchronize(config.stream), typed.name + " failed");
}

}  // namespace

Dim3 sizes_in(PyObject* value, std::string_view what) {
  if (PyLong_CheckExact(value) || (!PyTuple_Check(value) && !PyList_Check(value)))
    return number_in<unsigned>(value, what);
  const Object items = owned(PySequence_Tuple(value));
  const Py_ssize_t count = PyTuple_Size(items.get());
  if (count < 1 || count > 3) refuse_argument("`{}` takes one to three sizes, but got {}", what, count);
  const auto size = [&](Py_ssize_t axis) {
    return axis < count ? number_in<unsigned>(PyTuple_GetItem(items.get(), axis), what) : 1;
  };
  return {size(0), size(1), size(2)};
}

void launch(const TypedKernel& typed, PyObject* const* values, std::size_t positional, PyObject* keywords) {
  Options options = read_options(values, positional, keywords);
  LaunchConfig& config = options.config;
  const std::size_t count = positional - 2;
  check_count(typed, count);

  std::array<std::byte, 2048> stack;  // Most launches allocate nothing.
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<Argument> arguments(count, &memory);
  std::pmr::vector<void*> pointers(count, &memory);
  for (std::size_t index = 0; index < count; ++index) {
    convert_naming(values[2 + index], typed.parameters[index], typed, options, arguments[index]);
    pointers[index] = arguments[index].value();
  }

  const std::optional<int> device = has_several_gpus() ? device_of(typed, arguments) : std::nullopt;
  if (!options.has_stream)
    config.stream = current_stream(arguments, device ? *device : (has_several_gpus() ? current_device() : 0));
  // A stream belongs to one GPU, but a default stream is that of the thread's current GPU.
  std::optional<DeviceGuard> guard;
  if (device && (config.stream == nullptr || config.stream == CU_STREAM_PER_THREAD)) {
    if (*device != current_device()) guard.emplace(*device);
  } else if (device && options.has_stream) {
    check_devices(typed, arguments, detail::StreamScope(config.stream).device(), "the stream");
  }

  const bool waits = std::ranges::any_of(arguments, has_hidden_stream);
  // A launch blocks while CUDA's queue is full, and a callback in that queue may need Python.
  without_gil([&] {
    waits ? launch_and_wait(typed, config, pointers.data()) : typed.kernel.launch_unchecked(config, pointers.data());
    return true;
  });
}

}  // namespace cubin::python
