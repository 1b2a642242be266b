// A launch spec as it was written. It is well formed, but no expression is evaluated yet, since values differ from case
// to case. docs/specs.md and the pages that it lists explain each key.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/formula.hpp"
#include "result/result.hpp"
#include "support/bytes.hpp"

namespace cubin::spec {

using expr::Formula;

/// Text in which `${name}` stands for a variable's value.
using Text = Located<std::string>;

struct ValueList {
  std::vector<std::uint64_t> shape;  ///< The length of the lists at each level of nesting.
  std::vector<Formula> items;
};

struct Argument {
  using Sizes = Located<std::vector<Formula>>;

  struct Null {};
  struct Pointer {
    std::string buffer;
    std::optional<Formula> offset;
  };
  /// A scalar, an array or a complex number.
  struct Numbers {
    Text type;
    ValueList values;
  };
  struct Struct {
    std::vector<Argument> fields;
    bool is_packed = false;
  };
  /// A buffer's bytes, passed by value.
  struct Contents {
    std::string buffer;
  };
  /// Some of a buffer's elements, seen as a strided array.
  struct View {
    std::string buffer;
    std::optional<Text> type;
    std::optional<Sizes> shape;
    std::optional<Sizes> strides;
    std::optional<Formula> offset;
  };
  struct TensorMap {
    View view;
    Sizes box;
    std::optional<Sizes> element_strides;
    std::optional<Formula> swizzle;
    std::optional<Formula> interleave;
    std::optional<Formula> l2_promotion;
    std::optional<Text> fill;
    std::optional<Text> memory;
  };
  /// A Triton tensor descriptor, which expands to several kernel arguments.
  struct Descriptor {
    View view;
    std::optional<Sizes> box;  ///< Triton's block shape. Needed only to compile source.
    std::optional<Text> fill;
  };
  struct Texture {
    std::string buffer;
    std::optional<Formula> channels;
    std::optional<Formula> layered;
    std::optional<Formula> normalized;
    std::optional<Text> filter;
    std::optional<Located<std::vector<Text>>> address;
    std::optional<Text> read;
    std::optional<Text> memory;
  };
  /// A bare number. It is an error, but is reported later, when the kernel's signature can suggest a type.
  struct Untyped {
    std::string spelling;  ///< As JSON.
  };

  Location where;
  std::variant<Null, Pointer, Numbers, Struct, Bytes, Contents, TensorMap, Descriptor, Texture, Untyped> value;
  std::optional<Formula> align{};
};

struct Module {
  Location where{};
  std::optional<Text> path{};  ///< Either this or `code`.
  std::optional<std::string> code{};
  std::vector<Text> options{};
  std::map<std::string, Text> defines{};
  std::vector<Text> include{};
  std::optional<Text> triton{};  ///< The path of Triton's metadata file.
  std::optional<Text> compiler{};
  std::optional<Text> database{};  ///< The path of a compile_commands.json.
  /// The original `path`, if the command line replaced it. The compilation database is searched for this one.
  std::optional<Text> replaced_path{};
};

struct RandomValues {
  enum class Kind : std::uint8_t { uniform, normal };

  Kind kind;
  Formula first;
  Formula second;
};

struct PermutationValues {
  Formula length;
};

struct SortedValues {
  Text array;  ///< The name of a buffer or a `let`.
};

struct FileValues {
  Text path;
  std::optional<Text> tensor;
  std::vector<std::pair<Text, Formula>> pointers{};  ///< The buffers that it points into, with their old addresses.
  bool has_records = false;  ///< A field has it from its buffer, so it holds the other fields too.
};

struct PythonValues {
  Text reference;  ///< "file.py:function"
  bool uses_torch = false;
};

using Values =
    Located<std::variant<Formula, ValueList, RandomValues, PermutationValues, SortedValues, FileValues, PythonValues>>;

/// An absent member counts as 0. With "exact", all are absent.
struct Tolerance {
  std::optional<Formula> rtol;
  std::optional<Formula> atol;
  std::optional<Formula> ulp;
  std::optional<Text> accumulate;  ///< A type. With it alone, the others have their defaults.
  std::optional<Formula> factor;
};

struct Buffer {
  std::string name;
  Location where;
  std::optional<Text> type;  ///< The type and the shape may come from a data file instead.
  std::optional<Located<std::vector<Formula>>> shape;
  std::optional<Values> init;
  std::optional<Values> expect;
  std::optional<Formula> where_expected;  ///< The `where` key: which elements are checked.
  std::optional<Tolerance> tolerance;
  std::optional<Text> symbol;
  std::optional<Module> module;  ///< Which of the launched modules has the symbol.
  std::optional<Formula> address;
  bool is_mutable = false;
  bool is_pinned = false;
  bool is_unordered = false;  ///< "order": "any"

  std::vector<Buffer> fields;  ///< Of its records, in place of a type. Each is named as expressions read it: `x.q`.
  std::optional<Formula> align;
  std::optional<Formula> offset;  ///< A field's, in bytes.
  bool is_packed = false;
};

/// A value or an array that exists only for expressions.
struct Let {
  std::string name;
  Location where;
  Formula value;
  std::optional<Text> type{};
  std::optional<Located<std::vector<Formula>>> shape{};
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

/// In `for` and `if` clauses.
inline constexpr std::size_t kMaxLoopDepth = 64;

/// An entry of `launches`.
struct Step {
  struct Kernel {
    std::size_t launch = 0;  ///< An index into Spec::launches.
  };
  struct Fill {
    Text buffer;
    Formula value;
    std::optional<Formula> offset;
    std::optional<Formula> count;
  };
  struct Copy {
    Text source;
    Text destination;
    std::optional<Formula> source_offset;
    std::optional<Formula> destination_offset;
    std::optional<Formula> count;  ///< Of the source's elements.
  };
  /// One `for` clause. Those that follow it in the same text are its steps.
  struct Loop {
    std::string variable;
    std::vector<Formula> range;  ///< One to three arguments.
    std::vector<Step> steps{};
  };
  /// An `if` clause.
  struct Filter {
    Formula condition;
    std::vector<Step> steps{};
  };

  Location where;
  std::variant<Kernel, Fill, Copy, Loop, Filter> action;
};

struct Requirements {
  std::optional<Text> sm;
  std::vector<std::string> devices;  ///< The allowed kinds of device; empty allows all.
};

/// One value of a swept name. Its text is parsed as an expression only where it is used as a number.
struct Setting {
  std::string text;
  std::optional<numeric::Number> number;
  Location where;
};

/// Maps swept names to their values.
using Settings = std::map<std::string, Setting>;

/// The cases are the Cartesian product of the factors. A sweep written as an object of lists has a factor for each
/// name; one written as a list of objects is a single factor.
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
  std::optional<Formula> only;
  std::optional<Formula> seed;
  std::optional<Formula> timeout;
  Requirements requirements;
  std::vector<Buffer> buffers;   ///< Sorted by name.
  std::vector<Let> lets;         ///< Those that are only arithmetic on variables are among the variables instead.
  std::vector<Launch> launches;  ///< Each once, also if it is in a loop.
  std::vector<Step> steps;
  std::vector<Formula> assertions;
  FindingKinds allowed;  ///< Findings that are intended, and so are not reported.

  /// Returns the launch's own module, or else the spec's default one. Throws if there is neither.
  [[nodiscard]] const Module& module_of(const Launch& launch) const {
    if (!launch.module && !module)
      refuse_at(launch.where, "this launch has no module, and the spec has no default one");
    return launch.module ? *launch.module : *module;
  }
};

}  // namespace cubin::spec
