// Prints the value of each line of standard input, or "error: " and why it has none.
#include <iostream>

#include "expr/binder.hpp"
#include "expr/evaluator.hpp"

int main() {  // NOLINT(bugprone-exception-escape): any other exception should crash the test.
  using namespace cubin;
  const Deadline deadline(60);
  for (std::string line; std::getline(std::cin, line);) {
    try {
      const auto expression =
          expr::bind(expr::Formula::parse(line, Location::whole("input")), {}, expr::Stage::planning);
      std::cout << numeric::text_of(expr::Evaluator(expression, {}, deadline).value_at().value()) << '\n';
    } catch (const Error& error) {
      std::cout << "error: " << error.what() << '\n';
    }
  }
}
