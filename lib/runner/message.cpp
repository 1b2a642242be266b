#include "runner/message.hpp"

namespace cubin::runner {
namespace {

/// Lists every field once, for both directions.
template <typename Archive>
void transfer(Archive& archive, Message& message) {
  Result& result = message.result;
  archive(message.kind, message.seconds, result.name, result.spec, result.device, result.device_name,
          result.filled_on_device, result.checked_on_device, result.status, result.skip_reason, result.output,
          result.seconds);
  const auto sized = [&](auto& items) -> auto& {
    std::size_t count = items.size();
    archive(count);
    items.resize(count);
    return items;
  };
  for (std::vector<Finding>* findings : {&result.problems, &result.warnings}) {
    for (Finding& finding : sized(*findings)) archive(finding.kind, finding.message, finding.buffer, finding.count);
  }
  for (Timing& timing : sized(result.timings)) {
    archive(timing.kernel, timing.own, timing.rival, timing.baseline, timing.flops, timing.bytes,
            timing.peak_bandwidth);
  }
}

struct Writer {
  Bytes bytes;

  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }
  template <typename Plain>
  void put(const Plain& value) {
    append(bytes, bytes_of(value));
  }
  void put(const std::string& text) {
    put(text.size());
    append(bytes, as_bytes(text));
  }
};

struct Reader {
  ByteView bytes;
  std::size_t offset = 0;

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }
  template <typename Plain>
  void get(Plain& value) {
    value = read_at<Plain>(bytes, offset, "a worker's message");
    offset += sizeof value;
  }
  void get(std::string& text) {
    std::size_t size = 0;
    get(size);
    text = as_text(slice(bytes, offset, size, "a worker's message"));
    offset += size;
  }
};

}  // namespace

void send(const Descriptor& pipe, Message message) {
  Writer body;
  transfer(body, message);
  Writer framed;
  framed(std::string(as_text(body.bytes)));
  pipe.write(framed.bytes);
}

std::optional<Message> receive(const Descriptor& pipe) {
  Bytes length(sizeof(std::size_t));
  if (pipe.read(length) != length.size()) return std::nullopt;
  Bytes body(read_at<std::size_t>(length, 0, "a worker's message"));
  if (pipe.read(body) != body.size()) return std::nullopt;
  Message message;
  Reader reader{body};
  transfer(reader, message);
  return message;
}

}  // namespace cubin::runner
