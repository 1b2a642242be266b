#include "starter/roles.hpp"

#include <bit>
#include <set>

#include "expr/formula.hpp"
#include "plan/cpp_type.hpp"
#include "support/text.hpp"

namespace cubin::starter {
namespace {

using image::ParameterKind;
using numeric::ElementType;
using plan::CppType;
using plan::parse_cpp_type;

/// Sets the type and the width from a scalar's or a vector's name, if it is one.
bool set_type(std::string_view name, Role& role) {
  if (name.ends_with("complex<float>") || name.ends_with("FloatComplex")) name = "c64";
  if (name.ends_with("complex<double>") || name.ends_with("DoubleComplex")) name = "c128";
  std::optional<numeric::NamedType> type = numeric::parse_type(name);
  if (!type && name.size() > 1 && name.back() >= '1' && name.back() <= '4') {
    const std::string_view stem = name.substr(0, name.size() - 1);
    type = numeric::parse_type(stem.starts_with('u') && stem != "uint" ? formatted("unsigned {}", stem.substr(1))
                                                                       : std::string(stem));
    if (type) role.width = static_cast<unsigned>(name.back() - '0');
  }
  if (type) role.type = *type;
  return type.has_value();
}

Role pointer_role(const CppType& cpp_type) {
  Role role{.kind = cpp_type.is_const ? Role::Kind::input : Role::Kind::output, .name = ""};
  if (cpp_type.pointer_depth == 0) role.kind = Role::Kind::in_or_out;
  if (cpp_type.pointer_depth > 1) {
    role.type = {ElementType::u64};
  } else if (cpp_type.pointer_depth == 0 || !set_type(cpp_type.base, role)) {
    role.type = {ElementType::f32};
    role.is_guessed = true;
  }
  return role;
}

bool is_texture(const CppType& cpp_type) {
  return cpp_type.base == "cudaTextureObject_t" || cpp_type.base == "CUtexObject";
}

Role value_role(const image::Parameter& parameter, const CppType& cpp_type) {
  Role role{.kind = Role::Kind::value, .name = ""};
  const auto fits = [&] {
    return size_of(role.type.element) * role.width * (role.type.is_complex ? 2 : 1) == parameter.size;
  };
  if (cpp_type.base.starts_with("CUtensorMap"))
    return {.kind = Role::Kind::tensor_map, .name = "", .type = {ElementType::f32}, .is_guessed = true};
  if (is_texture(cpp_type))
    return {.kind = Role::Kind::texture, .name = "", .type = {ElementType::f32}, .is_guessed = true};
  if (parameter.float_type) return {.kind = Role::Kind::value, .name = "", .type = {*parameter.float_type}};
  if (set_type(cpp_type.base, role) && fits()) return role;
  if (parameter.size > 8 || !std::has_single_bit(parameter.size)) return {.name = "", .is_guessed = true};
  return {.kind = Role::Kind::value,
          .name = "",
          .type = *numeric::parse_type(formatted("i{}", 8 * parameter.size)),
          .is_guessed = parameter.may_be_any_value()};
}

void give_names(std::vector<Role>& roles, const std::vector<DeclaredParameter>& declared) {
  constexpr std::array kStems{"in", "out", "buffer", "tensor", "texture", "value", "value"};
  std::set<std::string> taken;
  for (std::size_t index = 0; index < roles.size(); ++index) {
    Role& role = roles[index];
    const bool is_named = !declared.empty() && is_identifier(declared[index].name);
    role.name =
        is_named ? declared[index].name : formatted("{}{}", kStems.at(static_cast<std::size_t>(role.kind)), index + 1);
    if (role.name == "in") role.name = "input";
    while (expr::is_reserved(role.name) || !taken.insert(role.name).second) role.name += '_';
  }
}

}  // namespace

Role* find_count(std::vector<Role>& roles) {
  const auto named = [&](std::initializer_list<std::string_view> names) -> Role* {
    const auto found = std::find_if(roles.begin(), roles.end(), [&](const Role& role) {
      return role.may_be_size() && std::find(names.begin(), names.end(), lowercase(role.name)) != names.end();
    });
    return found != roles.end() ? &*found : nullptr;
  };
  if (named({"m", "k"}) != nullptr) return nullptr;  // Then n is a side of a matrix.
  if (Role* const count = named({"n", "count", "size", "len", "length", "numel", "num_elements", "n_elements"}))
    return count;
  // If there is only one integer, and it has no name, it is most likely the count.
  const auto is_size = [](const Role& role) { return role.may_be_size(); };
  const auto first = std::find_if(roles.begin(), roles.end(), is_size);
  return std::count_if(roles.begin(), roles.end(), is_size) == 1 && first->name.starts_with("value") ? &*first
                                                                                                     : nullptr;
}

std::vector<Role> guess_roles(const image::Kernel& kernel, const std::vector<DeclaredParameter>& declared,
                              const std::vector<bool>& addresses) {
  const std::size_t count = kernel.parameters.size();
  std::vector<Role> roles;
  for (std::size_t index = 0; index < count; ++index) {
    const image::Parameter& parameter = kernel.parameters[index];
    // The mangled name is preferred to the source, since it has templates and typedefs resolved. A texture is the
    // exception: only its typedef tells it from an integer.
    const CppType in_source = parse_cpp_type(declared.empty() ? "" : declared[index].type);
    const CppType cpp_type =
        parameter.has_cpp_type() && !is_texture(in_source) ? parse_cpp_type(parameter.declared_type) : in_source;
    const bool may_be_pointer = parameter.size == 8 && parameter.kind != ParameterKind::integer &&
                                parameter.kind != ParameterKind::floating &&
                                parameter.kind != ParameterKind::not_pointer;

    bool is_pointer = parameter.kind == ParameterKind::pointer || cpp_type.pointer_depth != 0;
    if (!is_pointer && cpp_type.base.empty()) {
      // Without any hint, assume that the last of three or more 8-byte parameters is a count.
      const bool is_last_of_many = index + 1 == count && index >= 2 && roles.back().kind == Role::Kind::in_or_out;
      is_pointer = index < addresses.size() ? addresses[index] : !is_last_of_many;
    }
    roles.push_back(is_pointer && may_be_pointer ? pointer_role(cpp_type) : value_role(parameter, cpp_type));
    roles.back().size = parameter.size;
  }
  give_names(roles, declared);
  return roles;
}

}  // namespace cubin::starter
