// Turns an element type into a compile-time constant, so that a loop over elements has no branches and can be
// vectorised.
#pragma once

#include <type_traits>

#include "numeric/element_type.hpp"

namespace cubin::numeric {

template <ElementType Type>
using ConstantType = std::integral_constant<ElementType, Type>;

/// Calls `visit` with a ConstantType for the four usual floats and i32, and with the type itself for any other.
template <typename Visit>
auto with_constant_type(ElementType type, const Visit& visit) {
  switch (type) {
    case ElementType::i32: return visit(ConstantType<ElementType::i32>());
    case ElementType::f16: return visit(ConstantType<ElementType::f16>());
    case ElementType::bf16: return visit(ConstantType<ElementType::bf16>());
    case ElementType::f32: return visit(ConstantType<ElementType::f32>());
    case ElementType::f64: return visit(ConstantType<ElementType::f64>());
    default: return visit(type);
  }
}

/// Calls `visit` with the unsigned ConstantType that has the type's size, which is enough to load and store it.
template <typename Visit>
auto with_constant_size(ElementType type, const Visit& visit) {
  switch (size_of(type)) {
    case 1: return visit(ConstantType<ElementType::u8>());
    case 2: return visit(ConstantType<ElementType::u16>());
    case 4: return visit(ConstantType<ElementType::u32>());
    default: return visit(ConstantType<ElementType::u64>());
  }
}

}  // namespace cubin::numeric
