// Turns a lambda on one lane's values into a handler. The lambda's signature gives the operands' types:
//
//   apply(decoder, [](float a, float b) { return a + b; });
#pragma once

#include <tuple>
#include <utility>

#include "emulator/decoder.hpp"
#include "emulator/warp.hpp"

namespace cubin::emulator {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

template <typename T>
inline constexpr unsigned kBits = 8 * sizeof(T);

template <typename T>
Type type_of() {
  if constexpr (std::is_same_v<T, Predicate>) return {"pred", Type::Kind::predicate, 1};
  if constexpr (std::is_floating_point_v<T>) return {sizeof(T) == 4 ? "f32" : "f64", Type::Kind::floating, sizeof(T)};
  return {"b", Type::Kind::bits, sizeof(T)};
}

template <typename Operation, typename = decltype(&Operation::operator())>
struct Lanewise;

template <typename Operation, typename Lambda, typename Result, typename... Arguments>
struct Lanewise<Operation, Result (Lambda::*)(Arguments...) const> {
  static Type result_type() { return type_of<Result>(); }
  static std::array<Type, sizeof...(Arguments)> argument_types() { return {type_of<Arguments>()...}; }

  static Computation with(Handler handler) {
    Computation computation{handler};
    for (unsigned index = 0; const std::size_t size : {sizeof(Result), sizeof(Arguments)...})
      computation.wide_operands |= (size == 8 ? 1U : 0U) << index++;
    return computation;
  }

  /// Computes all lanes, and keeps the results of those that take part.
  [[gnu::always_inline]] static void run_vectors(Warp& warp, const Step& step, Mask lanes) {
    set_lanes(warp.operand(step, 0), lanes, result_in(warp, step, std::index_sequence_for<Arguments...>()));
  }

  static void run_each_lane(Warp& warp, const Step& step, Mask lanes) {
    VectorRegister* const destination = warp.operand(step, 0);
    const auto result = result_in(warp, step, std::index_sequence_for<Arguments...>());
    for_each_lane(lanes, [&](unsigned lane) { set_lane(destination, lane, result(lane)); });
  }

 private:
  template <std::size_t... Index>
  [[gnu::always_inline]] static auto result_in(Warp& warp, const Step& step, std::index_sequence<Index...> /*each*/) {
    const std::array<const VectorRegister*, sizeof...(Index)> sources{warp.operand(step, 1 + Index)...};
    return [sources](unsigned lane) CUBIN_INLINED { return Operation()(get_lane<Arguments>(sources[Index], lane)...); };
  }
};

/// The version of `code(target, warp, step, lanes)` that suits the processor. All handlers stop at the width of an
/// octet, since a load that is wider than the stores of the step before must wait for them.
template <typename Code>
Handler vector_handler(Code /*code*/) {
  return Versions<Code, Warp&, const Step&, Mask>::template widest<InstructionSet::avx2>();
}

/// Its operands are the destination, and then a register for each argument.
template <typename Operation>
Computation lanewise(Operation /*operation*/) {
  return Lanewise<Operation>::with(vector_handler([](auto /*target*/, Warp& warp, const Step& step, Mask lanes) {
    Lanewise<Operation>::run_vectors(warp, step, lanes);
  }));
}

/// Marks an operation that is rare, or that no compiler could vectorise. It gets one handler for all processors.
template <typename Operation>
struct Scalar : Operation {};

template <typename Operation>
Scalar<Operation> scalar(Operation /*operation*/) {
  return {};
}

template <typename Operation>
Computation lanewise(Scalar<Operation> /*operation*/) {
  return Lanewise<Operation>::with(&Lanewise<Operation>::run_each_lane);
}

/// Emits the operation on the given sources, and returns the temporary register that gets its result.
template <typename Operation>
RegisterIndex compute(Decoder& decoder, std::vector<RegisterIndex> operands, Operation operation) {
  operands.insert(operands.begin(), decoder.temporary());
  return decoder.emit(lanewise(operation), std::move(operands)).operands.front();
}

void apply(Decoder& decoder, const Computation& computation, const Type& result, std::span<const Type> arguments,
           std::initializer_list<RegisterIndex> extra);

/// Emits the operation on the statement's operands. Its last arguments come from `extra` instead.
template <typename Operation>
void apply(Decoder& decoder, std::initializer_list<RegisterIndex> extra, Operation operation) {
  apply(decoder, lanewise(operation), Lanewise<Operation>::result_type(), Lanewise<Operation>::argument_types(), extra);
}

template <typename Operation>
void apply(Decoder& decoder, Operation operation) {
  apply(decoder, {}, operation);
}

/// Returns `visit(T())` for whichever of the C++ integer types has the size and signedness of `type`.
template <typename T, typename... Others, typename Visit>
auto with_one_of(Decoder& decoder, const Type& type, const Visit& visit) {
  const bool is_signed = type.kind == Type::Kind::signed_integer;
  const bool is_integer = is_signed || type.kind == Type::Kind::unsigned_integer || type.kind == Type::Kind::bits;
  if (is_integer && sizeof(T) == type.size && std::is_signed_v<T> == is_signed) return visit(T());
  if constexpr (sizeof...(Others) != 0) return with_one_of<Others...>(decoder, type, visit);
  decoder.lacks();
}

template <typename Visit>
auto with_integer(Decoder& decoder, const Type& type, const Visit& visit) {
  return with_one_of<std::uint16_t, std::int16_t, u32, s32, u64, s64>(decoder, type, visit);
}

/// For operations to which the sign makes no difference.
template <typename Visit>
auto with_unsigned(Decoder& decoder, Type type, const Visit& visit) {
  if (type.kind == Type::Kind::signed_integer) type.kind = Type::Kind::unsigned_integer;
  return with_one_of<std::uint16_t, u32, u64>(decoder, type, visit);
}

}  // namespace cubin::emulator
