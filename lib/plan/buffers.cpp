#include "plan/buffers.hpp"

#include "support/overloaded.hpp"

namespace cubin::plan {
namespace {

using numeric::Layout;

Layout plan_layout(const spec::Buffer& buffer, Scope& scope) {
  const numeric::NamedType type = scope.type(buffer.type);
  Layout layout{buffer.name, type.element, {}, 1};
  for (const spec::Formula& size : buffer.shape.value) layout.shape.push_back(scope.count(size, "a shape's size"));
  if (type.is_complex) layout.shape.push_back(2);
  if (layout.shape.size() > numeric::kMaxAxes) {
    refuse_at(buffer.shape.where, "{} has {} axes, but the limit is {}", buffer.name, layout.shape.size(),
              numeric::kMaxAxes);
  }
  const std::uint64_t max_count = numeric::low_bits(63) / size_of(layout.type);
  if (std::find(layout.shape.begin(), layout.shape.end(), 0) != layout.shape.end()) layout.count = 0;
  for (const std::uint64_t size : layout.shape) {
    if (__builtin_mul_overflow(layout.count, size, &layout.count) || layout.count > max_count) {
      refuse_at(buffer.shape.where, "{} would take 2^63 bytes or more, which is the limit", buffer.name);
    }
  }
  return layout;
}

/// Flat, nested like the buffer, or a flat list of the rows of its last axis, as complex numbers are written.
bool fits(const spec::ValueList& list, const Layout& layout) {
  if (list.items.size() != layout.count) return false;
  const bool lists_pairs =
      list.shape.size() == 2 && list.shape[1] == 2 && layout.shape.size() > 2 && layout.shape.back() == 2;
  return list.shape.size() == 1 || list.shape == layout.shape || lists_pairs;
}

class SourcePlanner {
 public:
  SourcePlanner(Scope& scope, std::size_t buffer, std::uint64_t seed)
      : scope_(scope), buffer_(buffer), layout_(scope.buffers()[buffer].layout), seed_(seed) {}

  [[nodiscard]] data::Source plan(const spec::Values& values, expr::Stage stage) const {
    return std::visit(
        Overloaded{[&](const spec::Formula& formula) -> data::Source { return scope_.bind(formula, stage, buffer_); },
                   [&](const spec::ValueList& list) -> data::Source { return plan_list(list, stage, values.where); },
                   [&](const spec::RandomValues& random) -> data::Source { return plan_random(random, values.where); },
                   [&](const spec::FileValues& file) -> data::Source { return plan_file(file); }},
        values.value);
  }

 private:
  [[nodiscard]] data::List plan_list(const spec::ValueList& list, expr::Stage stage, const Location& where) const {
    if (!fits(list, layout_)) {
      refuse_at(where, "this list has the shape [{}], but {} has the shape [{}]", joined(list.shape, ", "),
                layout_.name, joined(layout_.shape, ", "));
    }
    data::List expressions;
    expressions.reserve(list.items.size());
    for (const spec::Formula& item : list.items) expressions.push_back(scope_.bind(item, stage, buffer_));
    return expressions;
  }

  [[nodiscard]] data::Random plan_random(const spec::RandomValues& random, const Location& where) const {
    const numeric::Number first = scope_.number(random.first);
    const numeric::Number second = scope_.number(random.second);
    return {numeric::random_stream(seed_, layout_.name.c_str()), in_context(where.text(), [&] {
              if (random.kind == spec::RandomValues::Kind::uniform)
                return data::uniform_distribution(layout_.type, first, second);
              return data::normal_distribution(layout_.type, numeric::to_double(first), numeric::to_double(second));
            })};
  }

  [[nodiscard]] InputFile plan_file(const spec::FileValues& values) const {
    const std::string path = scope_.path(values.path);
    InputFile file = in_context(values.path.where.text(), [&] { return InputFile(path); });
    if (file.bytes().size() != layout_.size_in_bytes()) {
      refuse_at(values.path.where, "{} has {}, but {} needs {}: {} of {}", path, counted(file.bytes().size(), "byte"),
                layout_.name, layout_.size_in_bytes(), counted(layout_.count, "element"), name_of(layout_.type));
    }
    return file;
  }

  Scope& scope_;
  std::size_t buffer_;
  const Layout& layout_;
  std::uint64_t seed_;
};

numeric::Tolerance plan_tolerance(const spec::Tolerance& tolerance, Scope& scope) {
  return {tolerance.rtol ? scope.non_negative(*tolerance.rtol, "rtol") : 0,
          tolerance.atol ? scope.non_negative(*tolerance.atol, "atol") : 0,
          tolerance.ulp ? scope.count(*tolerance.ulp, "ulp") : 0};
}

/// The first buffer that this one's init reads and that is not filled yet.
std::optional<std::size_t> awaited_by(const Buffer& buffer, const std::vector<bool>& is_filled) {
  if (!buffer.init) return std::nullopt;
  for (const expr::Expression& expression : data::expressions_of(*buffer.init)) {
    for (const std::size_t read : expression.initial_reads) {
      if (!is_filled[read]) return read;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Buffer> plan_buffers(const spec::Spec& spec, Scope& scope) {
  for (const spec::Buffer& buffer : spec.buffers)
    scope.add_buffer({plan_layout(buffer, scope), !buffer.init && !buffer.symbol});
  const std::uint64_t seed = spec.seed ? scope.count(*spec.seed, "seed") : 0;

  std::vector<Buffer> buffers;
  for (const spec::Buffer& given : spec.buffers) {
    const std::size_t index = buffers.size();
    const SourcePlanner sources(scope, index, seed);
    Buffer buffer{scope.buffers()[index].layout, given.where,
                  given.is_pinned ? device::MemoryKind::pinned : device::MemoryKind::device};
    if (given.init) buffer.init = sources.plan(*given.init, expr::Stage::filling);
    if (given.expect) buffer.expect = sources.plan(*given.expect, expr::Stage::checking);
    if (given.where_expected) buffer.expect_where = scope.bind(*given.where_expected, expr::Stage::checking, index);
    buffer.tolerance =
        given.tolerance ? plan_tolerance(*given.tolerance, scope) : default_tolerance(buffer.layout.type);
    buffer.is_mutable = given.is_mutable;
    buffers.push_back(std::move(buffer));
  }
  return buffers;
}

std::vector<std::size_t> order_for_filling(const std::vector<Buffer>& buffers) {
  std::vector<std::size_t> order;
  std::vector<bool> is_filled(buffers.size());
  for (std::size_t first = 0; first < buffers.size(); ++first) {
    for (std::vector<std::size_t> waiting{first}; !is_filled[first];) {
      const std::optional<std::size_t> awaited = awaited_by(buffers[waiting.back()], is_filled);
      if (!awaited) {
        is_filled[waiting.back()] = true;
        order.push_back(waiting.back());
        waiting.pop_back();
      } else if (const auto start = std::find(waiting.begin(), waiting.end(), *awaited); start != waiting.end()) {
        const auto name = [&](std::size_t index) { return buffers[index].layout.name; };
        refuse_at(buffers[*awaited].where, "the inits read each other in a cycle: {} -> {}",
                  joined(std::span(start, waiting.end()), " -> ", name), name(*awaited));
      } else {
        waiting.push_back(*awaited);
      }
    }
  }
  return order;
}

}  // namespace cubin::plan
