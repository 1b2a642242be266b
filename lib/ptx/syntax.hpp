// The declarations of a PTX module. Its strings point into the PTX text, which must outlive the tree, or into its
// Names.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace cubin::ptx {

enum class Space : std::uint8_t { reg, param, local, shared, constant, global };

struct Type {
  enum class Kind : std::uint8_t { bits, unsigned_integer, signed_integer, floating, predicate, opaque };

  std::string_view name;  ///< Without the dot: "u64".
  Kind kind = Kind::bits;
  unsigned size = 0;
};

/// The type with this name, given without its dot.
std::optional<Type> find_type(std::string_view name);

/// PTX text that is left unparsed until it is needed, and the line that it starts on.
struct Excerpt {
  std::string_view text;
  std::uint32_t line = 0;
};

/// Owns the names that the text implies without spelling them out, such as x0 and x1 for `x<2>`.
class Names {
 public:
  Names() = default;
  Names(Names&&) = default;  // No copy, since views point into the original.
  Names& operator=(Names&&) = default;

  std::string_view add(std::string name);
  std::vector<std::string_view> add_family(std::string_view prefix, std::uint64_t size);

 private:
  std::unordered_set<std::string> names_;
  std::uint64_t members_ = 0;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  Type type;
  std::uint64_t count = 1;  ///< Elements of `type`, over all array axes and vector lanes. 0 for `name[]`.
  std::uint64_t alignment = 1;
  bool is_scalar = true;    ///< Neither an array nor a vector.
  bool is_pointer = false;  ///< A parameter marked `.ptr`.
  bool is_extern = false;
  std::uint64_t family_size = 0;  ///< A family is `%r<4>`, which declares %r0 to %r3. 0 for a single variable.
  std::size_t scope = 0;          ///< Of one that is declared in a body.
  Excerpt initializer{};

  [[nodiscard]] std::uint64_t size() const { return count * type.size; }
};

using Extent = std::array<std::uint32_t, 3>;

/// The directives between a kernel's parameters and its body that restrict how it is launched.
struct LaunchDirectives {
  std::optional<Extent> maxntid;
  std::optional<Extent> reqntid;
  std::optional<Extent> reqnctapercluster;
  std::optional<std::uint32_t> maxclusterrank;
  bool explicitcluster = false;
  bool blocksareclusters = false;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  LaunchDirectives directives;

  std::optional<Excerpt> body;  ///< With its braces. Empty for a prototype.
};

struct Module {
  std::string_view target;        ///< "sm_90a"
  bool is_for_debugging = false;  ///< It was compiled with -G.
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::string_view, std::string_view> aliases;  ///< The function that each stands for.
  std::map<std::uint64_t, std::string_view> files;       ///< The source files that `.loc` refers to, by number.
  Names names;
};

}  // namespace cubin::ptx
