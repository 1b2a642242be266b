// The C++ names of an image's kernels: demangles them, reads parameter types from them, and finds kernels by them.
#pragma once

#include "image/contents.hpp"
#include "names/names.hpp"

namespace cubin::image {

using names::as_declared;
using names::is_pattern;
using names::may_mean;
using names::parse_signature;
using names::Signature;
using names::without_template_arguments;

/// With LLVM's demangler. A symbol that is not mangled, or would expand to a huge name, is returned as it is.
Signature demangle(const std::string& symbol);

/// Shortens a very long name, such as CUTLASS has, for a message: its innermost template arguments become `...`.
std::string abbreviated(std::string name);

/// The kernels that match `wanted` best, by the rules of names::find_symbols.
std::vector<const Kernel*> find_kernels(const std::vector<Kernel>& kernels, std::string_view wanted);

/// A kernel matches by its symbol, by its C++ name with or without parameters, or as a spec may name it.
bool matches_kernel_glob(const std::string& glob, const std::string& symbol);

/// All instances of the template that `wanted` names, whatever their arguments.
std::vector<const Kernel*> find_instances(const std::vector<Kernel>& kernels, std::string_view wanted);

/// Whether `wanted` gives a template argument by name, such as an enumerator, where `instance` has a number.
bool names_a_number(std::string_view wanted, const Kernel& instance);

/// Sets the kind of each parameter from the types in the kernel's mangled name.
void add_mangled_types(Kernel& kernel);

/// Copies parameter types from the same kernel in another image: PTX has types, while machine code has only sizes.
void add_types_from(const Kernel& same_kernel, Kernel& kernel);

}  // namespace cubin::image
