#include "numeric/number.hpp"

#include <charconv>
#include <cmath>

#include "numeric/rounding.hpp"
#include "numeric/type_names.hpp"
#include "support/error.hpp"

namespace cubin::numeric {

double to_double(const Number& number) {
  const auto* const integer = std::get_if<Integer>(&number);
  return integer != nullptr ? integer->to_double() : std::get<double>(number);
}

std::optional<Integer> to_whole(const Number& number) {
  if (const auto* const integer = std::get_if<Integer>(&number)) return *integer;
  const double value = std::get<double>(number);
  if (std::fabs(value) < 0x1p128 && std::trunc(value) == value) return Integer::truncating(value);
  return std::nullopt;
}

std::string text_of(const Number& number) {
  if (const auto* const integer = std::get_if<Integer>(&number)) return integer->text();
  const double value = std::get<double>(number);
  if (std::isnan(value)) return "nan";
  const std::string text = formatted("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

Number decode(ElementType type, std::uint64_t bits) {
  return is_float(type) ? Number(decode_float(type, bits)) : decode_integer(type, bits);
}

Integer least_of(ElementType type) { return is_signed_integer(type) ? -Integer(top_bit(type)) : 0; }

Integer greatest_of(ElementType type) {
  if (type == ElementType::boolean) return 1;
  return is_signed_integer(type) ? top_bit(type) - 1 : low_bits(width_of(type));
}

std::uint64_t encode(ElementType type, const Number& number) {
  if (is_float(type)) {
    const auto* const integer = std::get_if<Integer>(&number);
    const bool narrows = integer != nullptr && type != ElementType::f64;
    return encode_float(type, narrows ? integer->to_double_for_narrowing() : to_double(number));
  }
  const std::optional<Integer> whole = to_whole(number);
  if (whole && *whole >= least_of(type) && *whole <= greatest_of(type))
    return whole->wrapped() & low_bits(width_of(type));

  const std::string_view name = name_of(type);
  if (const double value = to_double(number); std::trunc(value) != value) {
    refuse("{} is not a whole number, so {} cannot hold it; use //, int(...) or a float type", text_of(number), name);
  }
  refuse("{} does not fit {}, which holds {} to {}; write {}(...) to wrap on purpose", text_of(number), name,
         least_of(type).text(), greatest_of(type).text(), name);
}

std::string text_of(ElementType type, std::uint64_t bits) {
  if (!is_float(type)) return decode_integer(type, bits).text();
  const double value = decode_float(type, bits);
  if (!std::isfinite(value) || (std::fabs(value) < 1e6 && std::trunc(value) == value)) return text_of(value);
  for (int digits = 3;; ++digits) {  // Ends by 17 digits, which identify any double.
    const std::string text = formatted("{:.{}g}", value, digits);
    double shortened = value;
    std::from_chars(text.data(), text.data() + text.size(), shortened);
    if (encode_float(type, shortened) == bits) return text_of(shortened);
  }
}

}  // namespace cubin::numeric
