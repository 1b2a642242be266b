// Which tables an expression gets. Results would be the same without them, so no test of results can tell.
#include "expr/hoisting.hpp"

#include <doctest/doctest.h>

#include "expr/binder.hpp"
#include "support/text.hpp"

namespace cubin {
namespace {

/// The shapes of the tables for y[64, 32], with a `*` before each product's.
std::string tables_of(const std::string& text, std::uint64_t most_bytes = 1 << 20) {
  const auto array = [](const char* name, std::uint64_t rows, std::uint64_t columns) {
    return expr::BufferSymbol{{name, numeric::ElementType::f32, {rows, columns}, rows * columns}};
  };
  const expr::Symbols symbols{{}, {array("y", 64, 32), array("a", 64, 16), array("b", 16, 32), array("t", 32, 16)}};
  std::vector<const numeric::Layout*> layouts;
  layouts.reserve(symbols.buffers.size());
  for (const expr::BufferSymbol& buffer : symbols.buffers) layouts.push_back(&buffer.layout);
  const auto formula = expr::Formula::parse(text, Location::whole("test"));
  const auto hoisting = expr::hoist(expr::bind(formula, symbols, expr::Stage::filling, 0), layouts, most_bytes);
  if (!hoisting) return "none";
  return joined(hoisting->tables, " ", [](const expr::Table& table) {
    const bool is_product = std::holds_alternative<expr::MatrixProduct>(table.value);
    return formatted("{}[{}]", is_product ? "*" : "", joined(table.layout.shape, ","));
  });
}

TEST_CASE("a matrix product gets a table, and so does a factor that is no plain array") {
  CHECK(tables_of("max(0, sum(a[i0, k] * b[k, i1] for k in range(16)))") == "*[64,32]");
  CHECK(tables_of("sum(t[i1, k] * a[i0, k] for k in range(16))") == "*[64,32]");
  CHECK(tables_of("sum(a[i0, k] * b[k, i1] for k in range(i0 // 4 + 1))") == "[64,16] *[64,32]");
  CHECK(tables_of("sum(a[i // 32 * 16 + k] * b[k, i % 32] for k in range(16))") == "[64,16] *[64,32]");
  CHECK(tables_of("sum(a[i0, k] * b[k, i1] for k in range(16))", 1000) == "none");
}

TEST_CASE("more than two factors are regrouped only if no bit can change") {
  const auto product = [](const std::string& term) { return tables_of("sum(" + term + " for k in range(16))"); };
  CHECK(product("a[i0, k] * b[k, i1] * 0.125") == "[64,16] *[64,32]");
  CHECK(product("a[i0, k] * t[0, k // 4] * b[k, i1] * t[i1, k // 4]") == "none");
  CHECK(product("f16(a[i0, k]) * t[0, k // 4] * e4m3(b[k, i1]) * t[i1, k // 4]") == "[64,16] [32,16] *[64,32]");
  CHECK(product("a[i0, k] * ((u32(b[k, i1]) >> 4 & 15) - 8) * t[i1, 0]") == "[32,16] *[64,32]");
  CHECK(product("a[i0, k] * b[k, i1] * 0.1") == "none");
  CHECK(product("a[i0, k] * b[k, i1] * 9.332636185032189e-302") == "none");
  CHECK(product("a[i0, k] * b[k, i1] * y[i0, i1]") == "none");
}

TEST_CASE("a huge expression gets no tables") {
  std::string sums;
  for (int count = 0; count < 10'000; ++count) sums += "sum(y[k] for k in range(32)), ";
  CHECK(tables_of("max(" + sums + "i)") == "none");
}

TEST_CASE("a loop that would be repeated gets one table, however often it is written") {
  CHECK(tables_of("y[i] / sum(y[i0, k] for k in range(32))") == "[64]");
  CHECK(tables_of("y[i] / sum(y[k] for k in range(32))") == "[]");
  CHECK(tables_of("y[i] * max(y[j, i1] for j in range(64)) / sum(y[i0, k] * max(y[j, k] for j in range(64)) "
                  "for k in range(32))") == "[32] [64]");
}

TEST_CASE("a loop that is not repeated gets no table") {
  CHECK(tables_of("sum(y[i0, k] for k in range(i1))") == "none");
  CHECK(tables_of("sum(max(y[i0, k] + j for k in range(32)) for j in range(i, i + 2))") == "none");
}

}  // namespace
}  // namespace cubin
