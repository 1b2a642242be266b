// The conditions that make an audit fail.
#pragma once

#include <functional>

#include "audit/baseline.hpp"

namespace cubin::audit {

struct RequiredArchitecture {
  std::string text;
  std::function<bool(const image::Image&)> accepts;
  bool is_amd = false;
};

struct Gates {
  std::vector<RequiredArchitecture> architectures;
  std::vector<std::string> kernels;
  std::optional<std::uint64_t> max_registers;
  std::optional<std::uint64_t> max_stack;
  std::optional<std::uint64_t> max_size;
  const Inventory* baseline = nullptr;
  double threshold = 0;    ///< A fraction, such as 0.05.
  bool is_strict = false;  ///< Warnings fail.
};

struct Failure {
  std::string_view gate;  ///< The option, without its dashes.
  std::string message;
};

struct Verdict {
  std::vector<Failure> failures{};
  std::vector<std::string> warnings{};           ///< The inventory's, and what a gate could not judge.
  std::optional<std::vector<Change>> changes{};  ///< Since the baseline, if there is one.
};

Verdict judge(const Inventory& inventory, const Gates& gates);

}  // namespace cubin::audit
