#include "data/fill.hpp"

#include "expr/evaluator.hpp"
#include "support/overloaded.hpp"
#include "support/parallel.hpp"

namespace cubin::data {
namespace {

using numeric::ElementType;
using numeric::Layout;

template <ElementType kType>
using Constant = std::integral_constant<ElementType, kType>;

/// Calls `make` with the type, as a Constant for the commonest floats, so that their bit widths fold at compile time.
template <typename Make>
Bytes with_type(ElementType type, const Make& make) {
  switch (type) {
    case ElementType::f16: return make(Constant<ElementType::f16>());
    case ElementType::bf16: return make(Constant<ElementType::bf16>());
    case ElementType::f32: return make(Constant<ElementType::f32>());
    default: return make(type);
  }
}

/// Each piece of the buffer gets its own `make_generator()`, which is then called with each index. `type` is an
/// ElementType or a Constant.
template <typename Type, typename MakeGenerator>
Bytes generate(Type type, std::uint64_t count, std::uint64_t piece, const MakeGenerator& make_generator) {
  Bytes contents(count * size_of(type));
  parallel_for(
      count, piece, [&](std::uint64_t begin, std::uint64_t end) __attribute__((flatten)) {
        auto generator = make_generator();
        for (std::uint64_t index = begin; index < end; ++index)
          store_element(type, contents.data(), index, generator(index));
      });
  return contents;
}

Bytes fill_from(const Layout& layout, const expr::Expression& expression, const Inputs& inputs, const Mask* selected) {
  const auto make_evaluator = [&] { return expr::Evaluator(expression, inputs.buffers, inputs.deadline); };
  if (!expression.uses_index && selected == nullptr && layout.count != 0) {
    const std::uint64_t bits = make_evaluator().element_at(0);
    return generate(layout.type, layout.count, kCheapElementsPerPiece,
                    [bits] { return [bits](std::uint64_t) { return bits; }; });
  }
  Bytes contents(layout.size_in_bytes());
  parallel_for(layout.count, piece_for(expression, layout.count), [&](std::uint64_t begin, std::uint64_t end) {
    expr::Evaluator one_by_one = make_evaluator();
    expr::BatchEvaluator in_batches(expression, inputs.buffers, inputs.deadline);
    expr::BatchEvaluator::Elements batch{};
    for (std::uint64_t first = begin; first < end; first += batch.size()) {
      const bool is_computed = selected == nullptr && in_batches.compute(first, batch);
      for (std::uint64_t index = first; index < std::min(end, first + batch.size()); ++index) {
        if (selected != nullptr && (*selected)[index] == 0) continue;
        store_element(layout.type, contents.data(), index,
                      is_computed ? batch[index - first] : one_by_one.element_at(index));
      }
    }
  });
  return contents;
}

Bytes fill_from(const Layout& layout, const List& list, const Inputs& inputs, const Mask* selected) {
  return generate(layout.type, layout.count, kCheapElementsPerPiece, [&] {
    return [&](std::uint64_t index) -> std::uint64_t {
      if (selected != nullptr && (*selected)[index] == 0) return 0;
      return expr::Evaluator(list[index], inputs.buffers, inputs.deadline).element_at(index);
    };
  });
}

Bytes fill_from(const Layout& layout, const Random& random) {
  using numeric::RandomBits;
  const auto fill_with = [&](const auto& distribution) {
    return with_type(layout.type, [&](auto type) {
      return generate(type, layout.count, kCheapElementsPerPiece, [&] {
        return [&, bits = std::optional<RandomBits>()](std::uint64_t index) mutable {
          const auto place = static_cast<unsigned>(index % RandomBits::kPlaces);
          if (!bits || place == 0)
            bits.emplace(random.stream, distribution.needs_wide_bits(type), index / RandomBits::kPlaces);
          return distribution.element(type, *bits, place);
        };
      });
    });
  };
  const auto shuffle = [&](const numeric::Permutation& permutation) {
    return generate(layout.type, layout.count, kCheapElementsPerPiece, [&] {
      return [&](std::uint64_t index) { return permutation.element(layout.type, random.stream, index); };
    });
  };
  return std::visit(Overloaded{fill_with, shuffle}, random.distribution);
}

}  // namespace

/// An element that runs a loop may cost as much as thousands that do not.
std::uint64_t piece_for(const expr::Expression& expression, std::uint64_t count) {
  return expression.has_loop() ? std::min(align_up(count / 64 + 1, expr::BatchEvaluator::kSize), kCheapElementsPerPiece)
                               : kCheapElementsPerPiece;
}

Bytes fill(const Layout& layout, const Source& source, const Inputs& inputs, const Mask* selected) {
  return std::visit(Overloaded{[&](const Random& random) { return fill_from(layout, random); },
                               [](const InputFile& file) { return Bytes(file.bytes().begin(), file.bytes().end()); },
                               [&](const Python& python) { return python.call(inputs.buffers, inputs.deadline); },
                               [&](const auto& computed) { return fill_from(layout, computed, inputs, selected); }},
                    source);
}

std::uint64_t random_element(ElementType type, const Random& random, std::uint64_t index) {
  using numeric::RandomBits;
  const auto element = [&](const auto& distribution) {
    const RandomBits bits(random.stream, distribution.needs_wide_bits(type), index / RandomBits::kPlaces);
    return distribution.element(type, bits, static_cast<unsigned>(index % RandomBits::kPlaces));
  };
  const auto shuffled = [&](const numeric::Permutation& it) { return it.element(type, random.stream, index); };
  return std::visit(Overloaded{element, shuffled}, random.distribution);
}

Mask select(const Layout& layout, const expr::Expression& condition, const Inputs& inputs) {
  return generate(ElementType::boolean, layout.count, piece_for(condition, layout.count), [&] {
    return [evaluator = expr::Evaluator(condition, inputs.buffers, inputs.deadline)](std::uint64_t index) mutable {
      const std::optional<numeric::Number> value = evaluator.value_at(index);
      return value && expr::is_true(*value) ? 1U : 0U;
    };
  });
}

Bytes fill_poison(const numeric::Poison& poison, std::uint64_t count) {
  return with_type(poison.type, [&](auto type) {
    return generate(type, count, kCheapElementsPerPiece, [&] {
      const numeric::Poison typed{type, poison.buffer, poison.execution};
      return [typed](std::uint64_t index) { return typed.at(static_cast<std::int64_t>(index)); };
    });
  });
}

Bytes fill_guard(const numeric::Poison& poison, std::int64_t first, std::uint64_t count) {
  return generate(poison.type, count, kCheapElementsPerPiece, [&] {
    return [&](std::uint64_t index) { return poison.guard_at(first + static_cast<std::int64_t>(index)); };
  });
}

}  // namespace cubin::data
