#include "plan/packing.hpp"

#include <bit>

#include "data/fields.hpp"
#include "diagnostic/suggestion.hpp"
#include "plan/records.hpp"
#include "plan/tensor_map.hpp"
#include "plan/texture.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace cubin::plan {
namespace {

using image::Parameter;
using image::ParameterKind;
using numeric::ElementType;

/// Copies a field to the end of a struct.
void append_field(Argument& whole, const Argument& field) {
  const std::uint64_t start = whole.bytes.size();
  append(whole.bytes, field.bytes);
  for (const Argument::Pointer& pointer : field.pointers) whole.pointers.emplace_back(pointer).position += start;
  for (const Argument::Deferred& part : field.deferred) whole.deferred.emplace_back(part).position += start;
}

class Packer {
 public:
  Packer(Scope& scope, const image::TextureReads& texture_reads) : scope_(scope), texture_reads_(texture_reads) {}

  Packed pack(const spec::Argument& given, const Parameter* parameter) {
    using Given = spec::Argument;
    Packed packed =
        std::visit(Overloaded{[](const Given::Null&) { return pointer("null", {}); },
                              [&](const Given::Pointer& value) { return pack_pointer(value, given.where, parameter); },
                              [&](const Given::Numbers& value) { return pack_numbers(value, given.where); },
                              [&](const Given::Struct& value) { return pack_struct(value); },
                              [&](const Given::TensorMap& value) { return pack_tensor_map(value, given.where); },
                              [&](const Given::Texture& value) { return pack_texture(value, given.where); },
                              [&](const Given::Contents& value) { return pack_contents(value, given.where); },
                              [](const Bytes& value) {
                                return Packed{Packed::Form::raw, "raw bytes", {value}};
                              },
                              [&](const Given::Descriptor&) -> Packed {
                                refuse_at(given.where,
                                          "a descriptor is an argument of a Triton kernel, whose module is a .py file "
                                          "or has `triton`; other kernels take a tensor_map");
                              },
                              [&](const Given::Untyped& value) -> Packed {
                                refuse_at(given.where, "a bare {} has no type, and a guess could be wrong; write {}",
                                          value.spelling, spelling_for(parameter, value.spelling));
                              }},
                   given.value);
    if (given.align) packed.alignment = std::max(packed.alignment, alignment_of(*given.align));
    // A struct's size is a multiple of its alignment. An aligned field's is not: alignas(16) float[3] has 12 bytes.
    if (std::holds_alternative<Given::Struct>(given.value)) {
      packed.argument.bytes.resize(align_up(packed.argument.bytes.size(), packed.alignment));
    }
    return packed;
  }

 private:
  static Packed pointer(std::string description, std::vector<Argument::Pointer> target) {
    return {Packed::Form::pointer,
            std::move(description),
            {Bytes(sizeof(device::Address)), std::move(target)},
            sizeof(device::Address)};
  }

  static Argument deferred(std::uint64_t size, decltype(Argument::Deferred::value) value) {
    return {Bytes(size), {}, {{0, std::move(value)}}};
  }

  std::uint64_t alignment_of(const spec::Formula& formula) {
    constexpr std::uint64_t kMaxAlignment = 4096;
    return plan_alignment(formula, kMaxAlignment, scope_);
  }

  std::size_t find_buffer(const std::string& given, const Location& where, const Parameter* parameter) {
    const std::string name = scope_.text({given, where});
    const auto is_named = [&](const expr::BufferSymbol& buffer) { return buffer.layout.name == name; };
    if (std::none_of(scope_.buffers().begin(), scope_.buffers().end(), is_named)) {
      if (name == "null") refuse_at(where, "a null pointer is written null, without quotes");
      if (scope_.is_variable(name) || !is_identifier(name)) {
        refuse_at(where, "`{}` is {}not a buffer, and a scalar needs a type; write {}", name,
                  is_identifier(name) ? "a variable, " : "", spelling_for(parameter, formatted("\"{}\"", name)));
      }
    }
    return buffer_named({given, where}, scope_);
  }

  Packed pack_tensor_map(const spec::Argument::TensorMap& given, const Location& where) {
    constexpr std::uint64_t kAlignment = 64;
    const std::size_t index = find_buffer(given.view.buffer, where, nullptr);
    const Argument::TensorMap map{index, plan_tensor_map(given, scope_.buffers()[index].layout, where, scope_),
                                  given.memory && scope_.choice(*given.memory, "memory", {"parameter", "device"}) == 1};
    if (map.is_in_memory) {
      return {Packed::Form::pointer, "a pointer to a tensor map", deferred(sizeof(device::Address), map),
              sizeof(device::Address)};
    }
    return {Packed::Form::aggregate, "a tensor map", deferred(device::TensorMap::kEncodedSize, map), kAlignment};
  }

  Packed pack_texture(const spec::Argument::Texture& given, const Location& where) {
    constexpr std::uint64_t kHandleSize = 8;
    const std::size_t index = find_buffer(given.buffer, where, nullptr);
    const Argument::Texture texture{index,
                                    plan_texture(given, scope_.buffers()[index].layout, texture_reads_, where, scope_)};
    return {Packed::Form::texture, "a texture", deferred(kHandleSize, texture), kHandleSize};
  }

  Packed pack_contents(const spec::Argument::Contents& given, const Location& where) {
    constexpr std::uint64_t kMaxSize = 1 << 20;  // Far beyond any GPU's room for parameters.
    const std::size_t index = find_buffer(given.buffer, where, nullptr);
    const numeric::Layout& layout = scope_.buffers()[index].layout;
    if (layout.size_in_bytes() > kMaxSize)
      refuse_at(where, "{} has {} bytes, which is too many to pass by value", layout.name, layout.size_in_bytes());
    return {Packed::Form::raw, "the contents of " + layout.name,
            deferred(layout.size_in_bytes(), Argument::Contents{index}), scope_.buffers()[index].alignment};
  }

  Packed pack_pointer(const spec::Argument::Pointer& given, const Location& where, const Parameter* parameter) {
    const std::size_t index = find_buffer(given.buffer, where, parameter);
    const numeric::Layout& layout = scope_.buffers()[index].layout;
    const std::uint64_t bits = scope_.buffers()[index].element_bits();
    const numeric::Integer farthest = numeric::low_bits(63) / ((bits + 7) / 8);
    const numeric::Integer offset =
        given.offset ? scope_.integer(*given.offset, "an offset into " + layout.name, -farthest, farthest) : 0;
    if (offset.wrapped() * bits % 8 != 0)
      refuse_at(where, "{} has two elements in a byte, so an offset into it is even, not {}", layout.name,
                offset.text());
    const auto elements = static_cast<std::int64_t>(offset.wrapped());
    const std::int64_t bytes = bits == 4 ? elements / 2 : elements * static_cast<std::int64_t>(bits / 8);
    return pointer("the pointer " + layout.name, {{0, index, static_cast<std::uint64_t>(bytes)}});
  }

  Packed pack_numbers(const spec::Argument::Numbers& given, const Location& where) {
    const numeric::NamedType type = scope_.type(given.type);
    const spec::ValueList& values = given.values;
    if (values.items.empty()) refuse_at(where, "this array is empty");
    if (type.is_complex && (values.shape.empty() || values.shape.back() != 2))
      refuse_at(where, "a complex number is written [re, im]");

    const ElementType element = type.element;
    Packed packed{Packed::Form::scalar,
                  std::string(name_of(type)),
                  {Bytes(values.items.size() * size_of(element))},
                  std::uint64_t{size_of(element)} * (type.is_complex ? 2 : 1),
                  element};
    if (values.items.size() > 1) packed.form = Packed::Form::aggregate;
    if (values.items.size() > (type.is_complex ? 2 : 1)) packed.description = "an array of " + packed.description;
    for (std::size_t index = 0; index < values.items.size(); ++index)
      store_number(values.items[index], element, index, packed.argument);
    if (is_four_bit(element)) {
      if (!packed.argument.deferred.empty()) refuse_at(where, "an address does not fit {}", name_of(element));
      packed.argument.bytes = data::pack_nibbles(packed.argument.bytes);
    }
    if (packed.form == Packed::Form::scalar && !packed.argument.deferred.empty() && !is_float(element))
      packed.form = Packed::Form::address;
    return packed;
  }

  void store_number(const spec::Formula& formula, ElementType type, std::size_t index, Argument& argument) {
    expr::Expression expression = scope_.bind(formula, expr::Stage::placing);
    if (contains(expression.root, [](const expr::Node& node) { return node.op == expr::Op::address; })) {
      argument.deferred.push_back({index * size_of(type), Argument::Computed{type, std::move(expression)}});
      return;
    }
    const numeric::Number value = scope_.number(expression);
    store_element(type, argument.bytes.data(), index,
                  in_context(formula.where().text(), [&] { return encode(type, value); }));
  }

  Packed pack_struct(const spec::Argument::Struct& given) {
    Packed packed{Packed::Form::aggregate, given.is_packed ? "a packed struct" : "a struct", {}};
    Bytes& bytes = packed.argument.bytes;
    for (const spec::Argument& given_field : given.fields) {
      Packed field = pack(given_field, nullptr);
      if (given.is_packed) field.alignment = given_field.align ? alignment_of(*given_field.align) : 1;
      bytes.resize(align_up(bytes.size(), field.alignment));
      append_field(packed.argument, field.argument);
      packed.alignment = std::max(packed.alignment, field.alignment);
    }
    if (bytes.empty()) bytes.resize(1);
    return packed;
  }

  Scope& scope_;
  image::TextureReads texture_reads_;
};

}  // namespace

Packed pack_argument(const spec::Argument& given, const Parameter& parameter, Scope& scope,
                     const image::TextureReads& texture_reads) {
  return Packer(scope, texture_reads).pack(given, &parameter);
}

std::size_t buffer_named(const spec::Text& name, Scope& scope) {
  const std::string wanted = scope.text(name);
  std::vector<std::string> known;
  for (const expr::BufferSymbol& buffer : scope.buffers()) {
    if (buffer.layout.name == wanted && buffer.is_let)
      refuse_at(name.where, "{} is a let, which exists only for expressions; a kernel needs a buffer", wanted);
    if (buffer.layout.name == wanted) {
      const std::size_t index = buffer.storage.value_or(known.size());
      const std::string& whole = scope.buffers()[index].layout.name;
      if (whole != wanted)
        refuse_at(name.where, "{} is a field, but only a whole buffer will do here: {}", wanted, whole);
      return index;
    }
    known.push_back(buffer.layout.name);
  }
  refuse_at(name.where, "there is no buffer `{}`{}", wanted, suggestion(wanted, known, "buffers"));
}

std::string spelling_for(const Parameter* parameter, std::string_view value) {
  if (parameter != nullptr && parameter->kind == ParameterKind::pointer) return "a buffer's name, or null";
  const auto typed = [&](std::string_view type) { return formatted(R"({{"{}": {}}})", type, value); };
  if (parameter != nullptr && parameter->float_type) return typed(name_of(*parameter->float_type));
  const std::uint64_t size = parameter != nullptr ? parameter->size : 4;
  if (size > 8 || !std::has_single_bit(size)) return formatted(R"({{"struct": [...]}} or an array of {} bytes)", size);
  if (parameter != nullptr && parameter->kind == ParameterKind::integer) {
    if (const auto declared = numeric::parse_type(parameter->declared_type)) return typed(name_of(*declared));
  }
  const std::string integer = typed(formatted("i{}", 8 * size));
  const bool may_be_float = size > 1 && (parameter == nullptr || parameter->may_be_any_value());
  const std::string scalar = may_be_float ? formatted("{} or {}", integer, typed(formatted("f{}", 8 * size))) : integer;
  const bool is_class = parameter != nullptr && parameter->may_be_any_value() && parameter->has_cpp_type();
  return is_class ? R"({"struct": [...]} or )" + scalar : scalar;
}

}  // namespace cubin::plan
