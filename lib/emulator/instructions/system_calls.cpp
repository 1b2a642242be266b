// The functions that the driver supplies: vprintf, __assertfail, malloc and free.
#include <cstdio>

#include "emulator/instructions/instructions.hpp"

namespace cubin::emulator {
namespace {

/// One thread's call.
class Caller {
 public:
  Caller(Warp& warp, const Step& step, unsigned lane)
      : warp_(warp), site_(warp.block().program().calls[step.immediate]), lane_(lane) {}

  [[nodiscard]] std::uint64_t argument(std::size_t index) const {
    if (index >= site_.arguments.size()) fault("called a system function with too few arguments");
    std::uint64_t value = 0;
    std::memcpy(&value, stacks().values() + offset_of(site_.arguments[index]),
                std::min<std::size_t>(site_.arguments[index].size, sizeof value));
    return value;
  }

  void set_result(std::uint64_t result) const {
    for (const Slot& slot : site_.results) {
      std::memcpy(stacks().values() + offset_of(slot), &result, std::min<std::size_t>(slot.size, sizeof result));
      stacks().mark_written(offset_of(slot), slot.size);
    }
  }

  template <typename T>
  [[nodiscard]] T read(std::uint64_t address) const {
    return read_one<T>(warp_, lane_, {}, address);
  }

  void poison(std::uint64_t address, std::uint64_t size) const {
    Payload payload;
    block().poisoner().fill(payload.values);
    for (std::uint64_t done = 0; done < size; done += Heap::kAlignment)
      write_lanes(warp_, {Space::global, Heap::kAlignment}, Addresses::all(address + done), bit_of(lane_), payload);
  }

  [[nodiscard]] std::string read_string(std::uint64_t address, std::size_t limit = std::string::npos) const {
    if (address == 0) return "(null)";
    std::string text;
    for (char c = 0; text.size() < limit && (c = read<char>(address++)) != '\0';) text += c;
    return text;
  }

  [[nodiscard]] Block& block() const { return warp_.block(); }
  [[nodiscard]] std::uint32_t thread() const { return warp_.first_thread() + lane_; }
  [[noreturn]] void fault(std::string_view what) const { warp_.fault(lane_, what); }

 private:
  [[nodiscard]] Storage& stacks() const { return warp_.stacks.storage(); }
  [[nodiscard]] std::uint64_t offset_of(const Slot& slot) const {
    return warp_.stacks.bottom(lane_) + ((*warp_.registers(kFramePointer))[lane_] - kLocalBase) + slot.offset;
  }

  Warp& warp_;
  const CallSite& site_;
  unsigned lane_;
};

/// Has the host's printf do each conversion. The arguments are packed, each aligned to its size.
class Printer {
 public:
  explicit Printer(const Caller& caller)
      : caller_(caller), format_(caller.read_string(caller.argument(0))), next_argument_(caller.argument(1)) {}

  /// Returns the number of arguments, as CUDA's printf does.
  std::uint64_t print() {
    std::string text;
    while (at_ < format_.size()) text += format_[at_] == '%' ? convert() : std::string(1, format_[at_++]);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);  // A timeout ends the process without warning.
    return count_;
  }

 private:
  template <typename T>
  T take_argument() {
    ++count_;
    next_argument_ = align_up(next_argument_, sizeof(T)) + sizeof(T);
    return caller_.read<T>(next_argument_ - sizeof(T));
  }

  std::string take_any_of(const char* characters) {
    const std::size_t start = at_;
    at_ = std::min(format_.find_first_not_of(characters, at_), format_.size());
    return format_.substr(start, at_ - start);
  }

  int take_number() {
    constexpr int kWidest = 4096;
    if (!take_any_of("*").empty()) return std::clamp(take_argument<int>(), -kWidest, kWidest);
    int value = 0;
    for (const char digit : take_any_of("0123456789")) value = std::min(10 * value + digit - '0', kWidest);
    return value;
  }

  std::string convert() {
    const std::size_t start = at_++;
    const std::string flags = take_any_of("#0- +");
    const int width = take_number();
    const int precision = take_any_of(".").empty() ? -1 : take_number();
    const std::string length = take_any_of("hlzjt");
    const char conversion = at_ < format_.size() ? format_[at_++] : '\0';
    const auto print = [&](std::string_view ending, auto value) {
      const std::string pattern = formatted("%{}*.*{}", flags, ending);
      std::string text(
          static_cast<std::size_t>(std::max(std::snprintf(nullptr, 0, pattern.c_str(), width, precision, value), 0)),
          ' ');
      std::snprintf(text.data(), text.size() + 1, pattern.c_str(), width, precision, value);
      return text;
    };
    const auto is_one_of = [conversion](std::string_view letters) {
      return letters.find(conversion) != std::string_view::npos;
    };
    if (is_one_of("diouxX") && !length.empty() && length[0] != 'h')
      return print(formatted("ll{}", conversion), take_argument<long long>());
    if (is_one_of("diouxXc"))
      return print(formatted("{}{}", conversion == 'c' ? "" : length.substr(0, 2), conversion), take_argument<int>());
    if (is_one_of("eEfFgGaA")) return print({&conversion, 1}, take_argument<double>());
    if (conversion == 'p') return print("s", formatted("{:#x}", take_argument<std::uint64_t>()).c_str());
    if (conversion == 's')
      return print("s",
                   caller_.read_string(take_argument<std::uint64_t>(), static_cast<std::size_t>(precision)).c_str());
    return conversion == '%' ? "%" : format_.substr(start, at_ - start);
  }

  const Caller& caller_;
  std::string format_;
  std::size_t at_ = 0;
  std::uint64_t next_argument_;
  std::uint64_t count_ = 0;
};

void print(const Caller& caller) { caller.set_result(Printer(caller).print()); }

/// In the driver's words, so that reports read the same on both devices.
void print_assertion(const Caller& caller) {
  const BlockInfo& block = caller.block().info();
  const std::string line =
      formatted("{}:{}: {}: block: [{}], thread: [{}] Assertion `{}` failed.\n", caller.read_string(caller.argument(1)),
                caller.argument(2), caller.read_string(caller.argument(3)), joined(caller.block().coordinates(), ","),
                joined(coordinates_in(block.size, caller.thread()), ","), caller.read_string(caller.argument(0)));
  std::fputs(line.c_str(), stderr);
}

void allocate(const Caller& caller) {
  Module& module = caller.block().launch().module;
  const std::uint64_t size = caller.argument(0);
  const std::uint64_t address = module.heap() != nullptr ? module.heap()->allocate(size) : 0;
  caller.set_result(address);
  if (address == 0) return;
  const Region& heap = module.memory().region_with(address, size);
  caller.block().poisoner().fill(*heap.storage, address - heap.address, size);
}

void release(const Caller& caller) {
  Module& module = caller.block().launch().module;
  const std::uint64_t address = caller.argument(0);
  if (address == 0) return;
  const std::optional<std::uint64_t> size = module.heap() != nullptr ? module.heap()->size_at(address) : std::nullopt;
  if (!size) caller.fault(formatted("freed {:#x}, which is not allocated", address));
  caller.poison(address, *size);  // Freeing races with other threads' uses as a write does.
  module.heap()->release(address);
  const Region& heap = module.memory().region_with(address, *size);
  caller.block().notify(&Observer::on_free, heap, Span{address - heap.address, address - heap.address + *size});
}

/// System calls cannot be undone, so they must not run speculatively.
template <void (*kFunction)(const Caller&)>
void for_each_caller(Warp& warp, const Step& step, Mask lanes) {
  warp.block().cluster().transaction.stop_speculating();
  warp.block().cluster().round.wrote_global = true;
  warp.scheduler().order_lanes(lanes, [&](unsigned lane) { kFunction(Caller(warp, step, lane)); });
}

void fail_assertion(Warp& warp, const Step& step, Mask lanes) {
  for_each_caller<print_assertion>(warp, step, lanes);
  warp.fault(first_lane(lanes), "failed an assertion");
}

}  // namespace

Handler find_system_call(std::string_view name) {
  if (name == "vprintf") return for_each_caller<print>;
  if (name == "malloc") return for_each_caller<allocate>;
  if (name == "free") return for_each_caller<release>;
  return name == "__assertfail" ? fail_assertion : nullptr;
}

}  // namespace cubin::emulator
