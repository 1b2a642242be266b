#include "numeric/elementary.hpp"

#include <doctest/doctest.h>

#include <cfloat>
#include <functional>
#include <random>
#include <vector>

namespace cubin::numeric {
namespace {

struct Function {
  std::string name;
  double (*ours)(double);
  long double (*exact)(long double);
  double low;  // The range where it is not constant.
  double high;
};

const std::vector<Function>& functions() {
  static const std::vector<Function> all{
      {"exp", elementary::exp, ::expl, -700, 709},     {"exp2", elementary::exp2, ::exp2l, -1000, 1023},
      {"log", elementary::log, ::logl, 0, 1e300},      {"log2", elementary::log2, ::log2l, 0, 4},
      {"sin", elementary::sin, ::sinl, -1e12, 1e12},   {"cos", elementary::cos, ::cosl, -1e12, 1e12},
      {"tanh", elementary::tanh, ::tanhl, -21, 21},    {"erf", elementary::erf, ::erfl, -7, 7},
      {"expm1", elementary::expm1, ::expm1l, -60, 60}, {"log1p", elementary::log1p, ::log1pl, -1, 9}};
  return all;
}

double ulps_off(double got, long double exact) {
  const auto rounded = std::fabs(static_cast<double>(exact));
  return static_cast<double>(std::fabs(got - exact) / (std::nextafter(rounded, infinity()) - rounded));
}

bool is_same(double a, double b) { return is_nan(a) ? is_nan(b) : a == b && std::signbit(a) == std::signbit(b); }

std::vector<double> special_values() {
  std::vector<double> values{quiet_nan()};
  for (const double size : {0.0, 1.0, 2.0, 0.25, 0.5, 4096.0, 4097.0, 1e300, DBL_MAX, DBL_TRUE_MIN, infinity()}) {
    values.push_back(size);
    values.push_back(-size);
  }
  return values;
}

TEST_CASE("elementary functions are within 0.6 ulp") {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same points each time.
  const auto uniform = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  for (const Function& function : functions()) {
    double worst = 0;
    for (int point = 0; point < 30'000; ++point) {
      const double x = std::ldexp(uniform(function.low, function.high), point % 2 == 0 ? 0 : -(point % 61));
      worst = std::max(worst, ulps_off(function.ours(x), function.exact(x)));
    }
    CHECK_MESSAGE(worst < 0.6, function.name);
  }
  double worst = 0;
  for (int point = 0; point < 30'000; ++point) {
    const double base = std::exp(std::ldexp(uniform(-700, 700), -(point % 20)));
    const double exponent = uniform(-700, 700) / std::log(base);
    worst = std::max(worst, ulps_off(elementary::pow(base, exponent), ::powl(base, exponent)));
  }
  CHECK(worst < 0.6);
}

TEST_CASE("atan2 is within 0.6 ulp, and gives C's special values") {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same points each time.
  std::uniform_real_distribution<double> uniform(-1, 1);
  double worst = 0;
  for (int point = 0; point < 30'000; ++point) {
    const int twos = point % 1900 - 950;
    const double y = std::ldexp(uniform(random), twos);
    const double x = std::ldexp(uniform(random), point % 2 == 0 ? twos : twos + point % 141 - 70);
    worst = std::max(worst, ulps_off(elementary::atan2(y, x), ::atan2l(y, x)));
  }
  CHECK(worst < 0.6);
  for (const double y : special_values()) {
    for (const double x : special_values())
      CHECK_MESSAGE(is_same(elementary::atan2(y, x), static_cast<double>(::atan2l(y, x))), y, ", ", x);
  }
}

TEST_CASE("elementary functions give C's special values, and exact results") {
  for (const double x : special_values()) {
    for (const Function& function : functions())
      CHECK_MESSAGE(is_same(function.ours(x), static_cast<double>(function.exact(x))), function.name, " of ", x);
    for (const double y : special_values()) {
      const double exact = std::pow(x, y);
      const double ours = elementary::pow(x, y);
      CHECK_MESSAGE((is_same(ours, exact) || (std::isnormal(exact) && ulps_off(ours, exact) <= 1)), x, " ** ", y);
    }
  }
  for (int twos = -1074; twos < 1024; ++twos) {
    const double power = std::ldexp(1, twos);
    CHECK((elementary::exp2(twos) == power && elementary::pow(2, twos) == power && elementary::log2(power) == twos));
  }
  double power = 1;
  for (int tens = 0; tens <= 22; ++tens, power *= 10) CHECK(elementary::pow(10, tens) == power);
}

}  // namespace
}  // namespace cubin::numeric
