// A target for each parser. The fuzzer and the unit tests share them, so whatever the one finds the other can replay.
#pragma once

#include <span>
#include <string_view>

#include "support/input_file.hpp"

namespace cubin::fuzz {

struct Target {
  std::string_view name;  ///< Also of its folder in corpus/.
  void (*use)(const InputFile& input);

  /// Returns whether the input was accepted. Any exception but an Error is a fault, and escapes.
  [[nodiscard]] bool accepts(ByteView input) const;
};

std::span<const Target> targets();

}  // namespace cubin::fuzz
