#include "data/source.hpp"

#include "numeric/type_names.hpp"

namespace cubin::data {
namespace {

using numeric::ElementType;
using numeric::Number;
using numeric::text_of;

Distribution uniform_integers(ElementType type, const Number& low, const Number& high) {
  const auto first = numeric::to_whole(low);
  const auto end = numeric::to_whole(high);
  if (!first || !end)
    refuse("the bounds for {} must be whole numbers, not {} and {}", name_of(type), text_of(low), text_of(high));
  if (*first >= *end) refuse("[{}, {}) is empty: the upper bound is excluded", text_of(low), text_of(high));
  if (*first < least_of(type) || *end - 1 > greatest_of(type)) {
    refuse("[{}, {}) does not fit {}, whose range is [{}, {})", text_of(low), text_of(high), name_of(type),
           least_of(type).text(), (greatest_of(type) + 1).text());
  }
  return numeric::UniformIntegers{first->wrapped(), (*end - *first - 1).wrapped()};
}

Distribution uniform_floats(ElementType type, double low, double high) {
  const double largest = decode_float(type, largest_finite(type));
  if (!(std::fabs(low) <= largest && std::fabs(high) <= largest)) {
    refuse("[{}, {}) does not fit {}, whose largest value is {}", low, high, name_of(type),
           text_of(type, largest_finite(type)));
  }
  if (type == ElementType::e8m0 && (low < 0 || high <= decode_float(type, 0)))
    refuse("[{}, {}) does not fit e8m0, whose values are positive", low, high);
  const auto value_at = [type](std::uint64_t rank) { return decode_float(type, float_with_rank(type, rank)); };
  std::uint64_t first = rank_of(type, encode_float(type, low));
  std::uint64_t last = rank_of(type, encode_float(type, high));
  if (value_at(first) < low) ++first;
  if (value_at(last) >= high) --last;
  if (first > last) refuse("no {} value lies in [{}, {}): the upper bound is excluded", name_of(type), low, high);
  return numeric::UniformFloats{low, high, value_at(first), value_at(last)};
}

}  // namespace

Distribution uniform_distribution(ElementType type, const Number& low, const Number& high) {
  if (is_float(type)) return uniform_floats(type, numeric::to_double(low), numeric::to_double(high));
  return uniform_integers(type, low, high);
}

Distribution normal_distribution(ElementType type, double mean, double deviation) {
  if (!is_float(type)) refuse("normal gives fractions, which {} cannot hold; use uniform", name_of(type));
  if (type == ElementType::e8m0) refuse("normal gives negative numbers, which e8m0 cannot hold; use uniform");
  if (!std::isfinite(mean) || !std::isfinite(deviation) || deviation < 0) {
    refuse("normal takes a finite mean and a standard deviation of 0 or more, not {} and {}", mean, deviation);
  }
  return numeric::NormalFloats{mean, deviation};
}

Distribution permutation(const numeric::Layout& layout, std::uint64_t length) {
  const ElementType type = layout.type;
  if (type == ElementType::e8m0) refuse("a permutation does not fit e8m0, which has no 0");
  if (layout.count == 0) return numeric::Permutation{};
  if (length == 0 || (layout.count > length && layout.count % length != 0)) {
    refuse("{} has {}, which permutations of {} do not fill exactly", layout.name, counted(layout.count, "element"),
           length);
  }
  const std::uint64_t greatest =
      is_float(type) ? std::uint64_t{2} << fraction_width(type) : greatest_of(type).wrapped();
  if (length - 1 > greatest)
    refuse("a permutation of {} does not fit {}, which has every integer only up to {}", length, name_of(type),
           greatest);
  return numeric::Permutation{length};
}

const InputFile* file_of(const Source& source) {
  const auto* const relocated = std::get_if<RelocatedFile>(&source);
  return relocated != nullptr ? &relocated->file : std::get_if<InputFile>(&source);
}

std::span<const expr::Expression> expressions_of(const Source& source) {
  if (const auto* const expression = std::get_if<expr::Expression>(&source)) return {expression, 1};
  if (const auto* const list = std::get_if<List>(&source)) return *list;
  return {};
}

}  // namespace cubin::data
