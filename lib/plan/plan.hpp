// One case of a spec, with every number evaluated and every launch checked against its kernel and the device.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <variant>

#include "data/comparison.hpp"
#include "data/source.hpp"
#include "device/device.hpp"
#include "numeric/field.hpp"
#include "numeric/layout.hpp"
#include "numeric/tolerance.hpp"
#include "result/result.hpp"

namespace cubin::plan {

/// An image to load, with the file that holds it.
struct Code {
  InputFile file;
  image::Image image;
  bool has_variables = true;  ///< Without variables, a loaded module keeps no state.
};

/// The name of a kernel or a variable, and the image that has it.
struct Symbol {
  std::size_t code = 0;  ///< An index into Plan::code.
  std::string name;

  friend bool operator==(const Symbol&, const Symbol&) = default;
};

/// A buffer, or a let: an array that has only an `init`, and that no launch sees.
///
/// Records and four-bit elements take several buffers. Their *storage* is a buffer of bytes, which kernels get and
/// which has the guards. It starts as poison, and so its padding does. Each *field* is a dense array that is filled and
/// judged like any buffer, but is packed into the storage before the launches, and unpacked after them.
struct Buffer {
  struct Field {
    std::size_t storage = 0;
    numeric::Field place;
  };

  numeric::Layout layout;
  Location where;
  device::MemoryKind memory = device::MemoryKind::device;
  std::optional<Symbol> variable{};          ///< The buffer is this variable of a module, not an allocation.
  std::optional<device::Address> address{};  ///< Where it must lie.
  std::optional<data::Source> init{};
  std::optional<data::Source> expect{};
  std::optional<expr::Expression> expect_where{};
  numeric::Tolerance tolerance{};
  bool is_mutable = false;
  bool is_complex = false;      ///< Its last axis is the real and the imaginary part.
  bool is_named = true;         ///< False for one that the spec does not list, such as Triton's scratch memory.
  bool sorts_expected = false;  ///< The values of `expect` are then sorted along the last axis.
  bool is_unordered = false;    ///< Its rows are compared as multisets.
  bool is_let = false;
  bool holds_any_integer = false;  ///< It is a let of integers with no type. They are stored as i64 if they fit.
  std::optional<Field> field{};
  std::vector<std::size_t> fields{};  ///< Of a storage.

  /// A let's expression.
  [[nodiscard]] const expr::Expression& let_value() const { return std::get<expr::Expression>(init.value()); }
  /// For each part of the tolerance that varies, the let with its values; see tolerance_lets.hpp.
  std::array<std::optional<std::size_t>, data::kTolerancePartCount> tolerance_lets{};

  [[nodiscard]] bool is_seen_by_kernels() const { return !is_let && !field; }
  /// A variable's neighbours are the module's other variables, and at a fixed address they may be other buffers.
  [[nodiscard]] bool has_room_for_guards() const { return is_seen_by_kernels() && !variable && !address; }
  [[nodiscard]] bool is_storage() const { return !fields.empty(); }

  /// It lacks the values of those parts, which Plan::rule_for adds.
  [[nodiscard]] data::Rule rule() const {
    const bool is_varying = std::ranges::any_of(tolerance_lets, [](const auto& let) { return let.has_value(); });
    return {layout.type, tolerance, !is_poisoned(), is_complex, is_unordered, is_varying};
  }

  /// It starts filled with poison: values that spoil any result computed from them (numeric/poison.hpp).
  [[nodiscard]] bool is_poisoned() const { return !init && !variable; }

  [[nodiscard]] bool uses_python() const {
    return (init && std::holds_alternative<data::Python>(*init)) ||
           (expect && std::holds_alternative<data::Python>(*expect));
  }

  /// An input is a buffer that no kernel may change.
  [[nodiscard]] bool is_input() const { return init && !expect && !is_mutable && !is_let; }
};

/// A node in the graph of the arrays that a case computes from its spec. Poison is not in the graph, since no
/// expression can read it.
struct Array {
  enum class Role : std::uint8_t {
    initial,  ///< A buffer's contents before the launches: its init, or a variable's value when it is loaded. Or a let.
    expected,  ///< What the buffer should hold after them, with the mask that its `where` gives.
  };

  Role role = Role::initial;
  std::size_t buffer = 0;
  std::vector<std::size_t> inputs{};  ///< The edges: the buffers whose initial arrays it reads.
  bool reads_final = false;           ///< It reads results, so it can be computed only after the launches.
};

/// A kernel argument: its bytes, and the parts that are filled in once the buffers have addresses.
struct Argument {
  struct Pointer {
    std::uint64_t position = 0;  ///< In `bytes`.
    std::size_t buffer = 0;
    std::uint64_t byte_offset = 0;  ///< Modulo 2^64.
  };

  /// A number whose expression uses addresses.
  struct Computed {
    numeric::ElementType type{};
    expr::Expression expression;
  };
  struct TensorMap {
    std::size_t buffer = 0;
    device::TensorMap map;
    bool is_in_memory = false;  ///< The argument is then a pointer to it.
  };
  /// A buffer's contents, passed by value.
  struct Contents {
    std::size_t buffer = 0;
  };
  struct Texture {
    std::size_t buffer = 0;
    device::TextureDescription description;
  };
  /// A part other than a plain pointer.
  struct Deferred {
    std::uint64_t position = 0;  ///< In `bytes`.
    std::variant<Computed, TensorMap, Contents, Texture> value;
  };

  Bytes bytes;
  std::vector<Pointer> pointers{};
  std::vector<Deferred> deferred{};
};

struct Launch {
  Location where;
  Symbol kernel;
  std::string label;  ///< The kernel's demangled name.
  LaunchConfig config{};
  std::uint64_t repeat = 1;
  std::vector<std::shared_ptr<const Argument>> arguments{};  ///< Iterations share those that do not vary.
  double flops = 0;  ///< The work of one launch, or 0 if the spec does not give it.
  double bytes = 0;
  bool has_grid_barrier = false;  ///< Its kernel is known to have a grid.sync().
  std::string iteration{};        ///< "s=3, t=0", if it is in a loop.
  std::uint64_t ordinal = 0;      ///< How many launches the same entry of the spec has made before it.

  /// "step", or "step [s=3, t=0]".
  [[nodiscard]] std::string name() const { return iteration.empty() ? label : formatted("{} [{}]", label, iteration); }

  /// Its arguments' deferred parts of one kind, such as Argument::Texture.
  template <typename Part>
  [[nodiscard]] std::vector<const Part*> deferred() const {
    std::vector<const Part*> parts;
    for (const std::shared_ptr<const Argument>& argument : arguments) {
      for (const Argument::Deferred& each : argument->deferred) {
        if (const Part* const part = std::get_if<Part>(&each.value)) parts.push_back(part);
      }
    }
    return parts;
  }
};

/// A fill or a copy between launches.
struct Transfer {
  struct Place {
    std::size_t buffer = 0;
    std::uint64_t byte_offset = 0;
  };

  std::size_t next_launch = 0;  ///< How many launches come before it.
  Place destination{};
  std::uint64_t size = 0;         ///< In bytes.
  std::optional<Place> source{};  ///< Of a copy.
  Bytes pattern{};                ///< What a fill repeats: 1, 2, 4 or 8 bytes.
};

struct Plan {
  double timeout = 0;  ///< In seconds.
  std::uint64_t seed = 0;
  std::map<std::string, std::string> variables;  ///< Their values, for reports.
  std::vector<std::shared_ptr<const Code>> code;
  std::vector<Buffer> buffers;
  std::vector<Array> arrays;     ///< In the order of computing: each comes after its inputs.
  std::vector<Launch> launches;  ///< With loops unrolled.
  std::vector<Transfer> transfers;
  std::vector<expr::Expression> assertions;
  std::vector<Finding> warnings;  ///< About the launches.
  std::set<std::string> notes;    ///< What planning left unproven.
  std::set<std::string> hints;    ///< What may explain a failure. They become notes if there is one.
  FindingKinds allowed;
  bool is_swept = false;  ///< It is one of a sweep's cases.

  /// Whether the spec says that findings of this kind are intended. Nothing need look for them.
  [[nodiscard]] bool allows(FindingKind kind) const { return allowed.contains(kind); }

  /// Whether the buffer has the property or, if it is a storage, whether all its fields do.
  [[nodiscard]] bool is_wholly(std::size_t buffer, bool (Buffer::*property)() const) const {
    const std::vector<std::size_t>& fields = buffers[buffer].fields;
    const auto has = [&](std::size_t index) { return (buffers[index].*property)(); };
    return fields.empty() ? has(buffer) : std::all_of(fields.begin(), fields.end(), has);
  }

  /// The bytes of one record, if the buffer is the storage of records and not of four-bit elements.
  [[nodiscard]] std::optional<std::uint64_t> record_size(const Buffer& buffer) const {
    if (!buffer.is_storage() || buffers[buffer.fields.front()].layout.name == buffer.layout.name) return std::nullopt;
    return buffer.layout.shape.back();
  }

  [[nodiscard]] std::vector<std::size_t> poisoned_buffers() const {
    std::vector<std::size_t> poisoned;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      if (buffers[index].is_poisoned()) poisoned.push_back(index);
    }
    return poisoned;
  }

  /// The arrays of the lets among `inputs`, and of the lets that those read in turn, in the order of computing.
  [[nodiscard]] std::vector<const Array*> lets_behind(std::span<const std::size_t> inputs) const {
    if (std::ranges::none_of(inputs, [this](std::size_t input) { return buffers[input].is_let; })) return {};
    std::set<std::size_t> needed(inputs.begin(), inputs.end());
    std::vector<const Array*> lets;
    for (auto array = arrays.rbegin(); array != arrays.rend(); ++array) {
      if (!buffers[array->buffer].is_let || !needed.contains(array->buffer)) continue;
      needed.insert(array->inputs.begin(), array->inputs.end());
      lets.push_back(&*array);
    }
    return {lets.rbegin(), lets.rend()};
  }

  /// `values_of(let)` tells where a let's elements are.
  template <typename ValuesOf>
  [[nodiscard]] data::Rule rule_for(std::size_t buffer, const ValuesOf& values_of) const {
    data::Rule rule = buffers[buffer].rule();
    for (std::size_t part = 0; part < data::kTolerancePartCount; ++part) {
      if (const std::optional<std::size_t> let = buffers[buffer].tolerance_lets[part])
        rule.parts[part] = {reinterpret_cast<const double*>(values_of(*let)), buffers[*let].layout.count == 1};
    }
    return rule;
  }

  /// Whether the buffer's `expect`, `where` or `tolerance` reads results.
  [[nodiscard]] bool expects_from_final(std::size_t buffer) const {
    return std::any_of(arrays.begin(), arrays.end(),
                       [&](const Array& array) { return array.buffer == buffer && array.reads_final; });
  }
};

}  // namespace cubin::plan
