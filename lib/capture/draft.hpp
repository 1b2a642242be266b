// A spec in the making. A record does not say which words are pointers, nor what the kernel read and wrote. So drafts
// make guesses, and a guess is kept only if the draft's replay gives the recorded results.
#pragma once

#include "capture/contents.hpp"
#include "capture/recorded.hpp"

namespace cubin::capture {

/// A region, a part of one, or a texture's texels.
struct Buffer {
  enum class Start : std::uint8_t {
    before,
    poison,
    as_loaded,  ///< A variable keeps the value that its module gives it. Nothing is said of it unless it is pointed to.
  };
  enum class Check : std::uint8_t { exact, tolerance, any_order, none };

  const record::Region* region = nullptr;
  const record::Texture* texture = nullptr;
  std::uint64_t address = 0;  ///< In the recorded process.
  std::uint64_t size = 0;
  Contents before{};
  Contents after{};
  std::optional<numeric::ElementType> declared_type{};  ///< By a kernel's signature.
  bool is_const = false;                                ///< The same.
  std::vector<std::size_t> targets{};                   ///< The buffers that its contents point into.
  Start start = Start::before;
  Check check = Check::exact;
  double tolerance = 0;

  [[nodiscard]] bool is(record::Region::Kind kind) const { return region != nullptr && region->kind == kind; }
  [[nodiscard]] bool is_variable() const { return is(record::Region::Kind::variable); }
  [[nodiscard]] bool is_declared_float() const { return declared_type && is_float(*declared_type); }
  [[nodiscard]] bool is_changed() const { return !(before == after); }
  [[nodiscard]] bool is_expected() const { return check != Check::none && (is_changed() || start == Start::poison); }
};

/// A pointer or a texture handle in a step.
struct Reference {
  std::size_t step = 0;
  std::size_t argument = 0;    ///< A copy's destination is 0, and its source is 1.
  std::uint64_t position = 0;  ///< In the argument's bytes.
  std::uint64_t value = 0;
  std::size_t buffer = 0;

  friend bool operator==(const Reference&, const Reference&) = default;
};

struct Draft {
  const Recorded* recorded = nullptr;
  std::vector<Buffer> buffers{};
  std::vector<Reference> references{};  ///< In order of their places.
  bool has_fixed_addresses = false;
  /// Buffers are unsigned integers and arguments are bytes. It then takes the very same bits to pass.
  bool is_raw = true;
  /// Only to find how much of a buffer is read: it is set to 0 from this offset on, before the launches.
  std::optional<std::pair<std::size_t, std::uint64_t>> cleared{};

  /// Gives each buffer the type that the parameters which point into it have.
  void apply_signatures();

  [[nodiscard]] std::span<const Reference> references_in(std::size_t step, std::size_t argument) const;
  [[nodiscard]] std::uint64_t total_bytes() const;
  [[nodiscard]] bool has_outputs() const;
  [[nodiscard]] bool is_target(std::size_t buffer) const;
  /// False for a variable that the spec need not mention.
  [[nodiscard]] bool is_listed(std::size_t buffer) const;
  /// One for each buffer.
  [[nodiscard]] std::vector<std::string> names() const;
};

/// Whether the launch changed nearly every part of the buffer, as it does an output's but not a counter's or a lock's.
bool is_changed_throughout(const Buffer& buffer);

/// The ways to read the record, the likeliest first.
std::vector<Draft> first_drafts(const Recorded& recorded);

}  // namespace cubin::capture
