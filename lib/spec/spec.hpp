// A launch spec as it was written: well formed, but with nothing evaluated, since that differs from case to case.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "spec/argument.hpp"

namespace cubin::spec {

struct Module {
  Location where{};
  std::optional<Text> path{};  ///< Either this or `code`.
  std::optional<std::string> code{};
  std::vector<Text> options{};
  std::map<std::string, Text> defines{};
  std::vector<Text> include{};
  std::optional<Text> triton{};  ///< The path of its metadata.
  std::optional<Text> compiler{};
  std::optional<Text> database{};  ///< The path of a compile_commands.json.
  std::optional<Text>
      replaced_path{};  ///< The spec's own path, where the command line gives another. The database has that.
};

struct RandomValues {
  enum class Kind : std::uint8_t { uniform, normal };

  Kind kind;
  Formula first;
  Formula second;
};

struct FileValues {
  Text path;
  std::optional<Text> tensor;
};

using Values = Located<std::variant<Formula, ValueList, RandomValues, FileValues>>;

/// What is missing is 0, so "exact" has none.
struct Tolerance {
  std::optional<Formula> rtol;
  std::optional<Formula> atol;
  std::optional<Formula> ulp;
};

struct Buffer {
  std::string name;
  Location where;
  std::optional<Text> type;  ///< Like the shape, it may be left to a file.
  std::optional<Located<std::vector<Formula>>> shape;
  std::optional<Values> init;
  std::optional<Values> expect;
  std::optional<Formula> where_expected;
  std::optional<Tolerance> tolerance;
  std::optional<Text> symbol;
  std::optional<Module> module;  ///< Which of those that are launched has the symbol.
  bool is_mutable = false;
  bool is_pinned = false;
};

/// A `constexpr` argument of a Triton kernel, or an option of its compiler.
struct Constant {
  struct None {};
  struct Type {
    Text name;
  };

  std::variant<None, Formula, Text, Type> value;
  Location where;
};

/// One to three sizes.
using Extent = Located<std::vector<Formula>>;

struct Launch {
  Location where;
  Text kernel;
  std::optional<Module> module;
  Extent grid;
  std::optional<Extent> block;  ///< Triton's metadata may supply it.
  std::optional<Extent> cluster;
  std::optional<Formula> shared;
  std::optional<Formula> cooperative;
  std::optional<Formula> dependent;
  std::optional<Formula> priority;
  std::optional<Formula> repeat;
  std::optional<Formula> flops;
  std::optional<Formula> bytes;
  Located<std::vector<Argument>> arguments;
  std::map<std::string, Constant> constants;
};

struct Requirements {
  std::optional<Text> sm;
  std::vector<std::string> devices;  ///< Any of these kinds; empty if all will do.
};

/// A value in a sweep. Text is read as an expression only where it is used as a number.
struct Setting {
  std::string text;
  std::optional<numeric::Number> number;
  Location where;
};

/// Values for some names, by name.
using Settings = std::map<std::string, Setting>;

/// The cases are every way to pick one alternative from each factor. An object of lists has a factor for each name; a
/// list of objects is one factor.
struct Sweep {
  Location where;
  std::vector<std::vector<Settings>> factors;
};

struct Spec {
  std::string path;
  std::string name;
  std::optional<Module> module;
  std::map<std::string, Formula> variables;
  Sweep sweep;
  std::optional<Formula> seed;
  std::optional<Formula> timeout;
  Requirements requirements;
  std::vector<Buffer> buffers;  ///< Sorted by name.
  std::vector<Launch> launches;
  std::vector<Formula> assertions;

  /// Its own, or else the default one. Refuses a launch that has neither.
  [[nodiscard]] const Module& module_of(const Launch& launch) const {
    if (!launch.module && !module)
      refuse_at(launch.where, "this launch has no module, and the spec has no default one");
    return launch.module ? *launch.module : *module;
  }
};

}  // namespace cubin::spec
