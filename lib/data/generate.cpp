#include "data/generate.hpp"

#include "data/fill.hpp"
#include "numeric/constant_type.hpp"
#include "support/overloaded.hpp"
#include "support/parallel.hpp"
#include "support/vectorized.hpp"

namespace cubin::data {
namespace {

using numeric::ElementType;
using numeric::RandomBits;

constexpr std::uint64_t kChunkLength = 256;
using Chunk = std::array<std::uint64_t, kChunkLength>;

/// Calls `compute(first, chunk)` for the bits of each chunk's elements. The last chunk may reach past the end.
template <typename Compute>
Bytes generate(ElementType type, std::uint64_t count, const Compute& compute) {
  Bytes contents(count * size_of(type));
  parallel_for(count, kCheapElementsPerPiece, [&](std::uint64_t begin, std::uint64_t end) {
    Chunk chunk;
    for (std::uint64_t first = begin; first < end; first += kChunkLength) {
      compute(first, chunk);
      numeric::with_constant_size(type, [&](auto size) {
        std::uint8_t* const destination = contents.data() + first * size_of(size);
        const std::uint64_t length = std::min(kChunkLength, end - first);
        for (std::uint64_t offset = 0; offset < length; ++offset)
          store_element(size, destination, offset, chunk[offset]);
      });
    }
  });
  return contents;
}

template <typename Distribution, typename Type>
void sample(Distribution distribution, Type type, numeric::RandomStream stream, std::uint64_t first, Chunk& chunk) {
  const auto with_width = [&](auto is_wide) {
    for (std::uint64_t group = 0; group < kChunkLength / RandomBits::kPlaces; ++group) {
      const RandomBits bits(stream, is_wide, first / RandomBits::kPlaces + group);
#pragma GCC unroll 4
      for (unsigned place = 0; place < RandomBits::kPlaces; ++place)
        chunk[group * RandomBits::kPlaces + place] = distribution.element(type, bits, place);
    }
  };
  distribution.needs_wide_bits(type) ? with_width(std::true_type()) : with_width(std::false_type());
}

}  // namespace

Bytes fill_constant(const numeric::Layout& layout, std::uint64_t bits) {
  return generate(layout.type, layout.count, [bits](std::uint64_t, Chunk& chunk) { chunk.fill(bits); });
}

Bytes fill_random(const numeric::Layout& layout, const Random& random) {
  const auto sampled = [&](const auto& distribution) {
    return generate(layout.type, layout.count, [&](std::uint64_t first, Chunk& chunk) {
      numeric::with_constant_type(layout.type, [&](auto type) {
        vectorized([&](auto) { sample(distribution, type, random.stream, first, chunk); });
      });
    });
  };
  const auto shuffled = [&](const numeric::Permutation& permutation) {
    return generate(layout.type, layout.count, [&](std::uint64_t first, Chunk& chunk) {
      for (std::uint64_t index = first; index < std::min(layout.count, first + kChunkLength); ++index)
        chunk[index - first] = permutation.element(layout.type, random.stream, index);
    });
  };
  return std::visit(Overloaded{sampled, shuffled}, random.distribution);
}

std::uint64_t random_element(ElementType type, const Random& random, std::uint64_t index) {
  const auto element = [&](const auto& distribution) {
    const RandomBits bits(random.stream, distribution.needs_wide_bits(type), index / RandomBits::kPlaces);
    return distribution.element(type, bits, static_cast<unsigned>(index % RandomBits::kPlaces));
  };
  const auto shuffled = [&](const numeric::Permutation& it) { return it.element(type, random.stream, index); };
  return std::visit(Overloaded{element, shuffled}, random.distribution);
}

Bytes fill_poison(const numeric::Poison& poison, std::uint64_t count) {
  return generate(poison.type, count, [&](std::uint64_t first, Chunk& chunk) {
    numeric::with_constant_type(poison.type, [&](auto type) {
      vectorized([&](auto) {
        const numeric::Poison typed{type, poison.buffer, poison.execution};
        const auto start = static_cast<std::int64_t>(first);
        for (std::uint64_t offset = 0; offset < kChunkLength; ++offset)
          chunk[offset] = typed.at(start + static_cast<std::int64_t>(offset));
      });
    });
  });
}

Bytes fill_guard(const numeric::Poison& poison, std::int64_t first, std::uint64_t count) {
  return generate(poison.type, count, [&](std::uint64_t start, Chunk& chunk) {
    for (std::uint64_t offset = 0; offset < kChunkLength; ++offset)
      chunk[offset] = poison.guard_at(first + static_cast<std::int64_t>(start + offset));
  });
}

}  // namespace cubin::data
