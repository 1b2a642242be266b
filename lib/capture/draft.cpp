#include "capture/draft.hpp"

#include <numeric>
#include <set>

#include "expr/formula.hpp"
#include "support/text.hpp"

namespace cubin::capture {

void Draft::apply_signatures() {
  using Kind = starter::Role::Kind;
  std::set<std::size_t> seen;
  for (const Reference& reference : references) {
    Buffer& buffer = buffers[reference.buffer];
    if (buffer.texture != nullptr) continue;
    const auto kernel = recorded->kernels.find(reference.step);
    const starter::Role role =
        kernel != recorded->kernels.end() ? kernel->second.roles[reference.argument] : starter::Role();
    if (seen.insert(reference.buffer).second) {
      buffer.is_const = !is_target(reference.buffer);
      buffer.declared_type.reset();
    }
    buffer.is_const &= role.kind == Kind::input;
    if ((role.kind == Kind::input || role.kind == Kind::output) && !role.is_guessed && !buffer.declared_type)
      buffer.declared_type = role.type.element;
  }
}

std::span<const Reference> Draft::references_in(std::size_t step, std::size_t argument) const {
  const auto is_earlier = [](const Reference& a, const Reference& b) {
    return std::tie(a.step, a.argument) < std::tie(b.step, b.argument);
  };
  const auto [first, end] =
      std::equal_range(references.begin(), references.end(), Reference{step, argument}, is_earlier);
  return {first, end};
}

std::uint64_t Draft::total_bytes() const {
  return std::accumulate(buffers.begin(), buffers.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const Buffer& buffer) { return sum + buffer.size; });
}

bool Draft::has_outputs() const { return std::ranges::any_of(buffers, &Buffer::is_expected); }

bool Draft::is_target(std::size_t buffer) const {
  return std::ranges::any_of(buffers,
                             [&](const Buffer& other) { return std::ranges::count(other.targets, buffer) != 0; });
}

bool Draft::is_listed(std::size_t buffer) const {
  return buffers[buffer].start != Buffer::Start::as_loaded || is_target(buffer) ||
         std::ranges::count(references, buffer, &Reference::buffer) != 0;
}

std::vector<std::string> Draft::names() const {
  std::vector<std::string> names;
  std::set<std::string> taken{"tolerance", "k"};  // The spec's own.
  for (const Buffer& buffer : buffers) {
    const bool is_output = buffer.is_expected() || buffer.is_changed();
    const char* const stem = is_output ? "out" : buffer.check == Buffer::Check::none ? "buffer" : "in";
    std::string name =
        buffer.is_variable() ? recorded->modules.at(buffer.region->image)->name_of_variable(buffer.region->symbol) : "";
    if (!is_identifier(name)) name = formatted("{}{}", stem, names.size() + 1);
    while (expr::is_reserved(name) || !taken.insert(name).second) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

bool is_changed_throughout(const Buffer& buffer) {
  constexpr std::uint64_t kSamples = 16;
  constexpr std::uint64_t kMaxSampleBytes = 4096;
  constexpr std::uint64_t kLeastSize = 64;
  if (buffer.size < kLeastSize) return buffer.is_changed() && buffer.is_declared_float();
  const std::uint64_t step = buffer.size / kSamples;
  const std::uint64_t size = std::min(step, kMaxSampleBytes);
  std::uint64_t changed = 0;
  for (std::uint64_t sample = 0; sample < kSamples && buffer.is_changed(); ++sample)
    changed += buffer.before.read(sample * step, size) != buffer.after.read(sample * step, size) ? 1 : 0;
  return changed > kSamples / 2;
}

}  // namespace cubin::capture
