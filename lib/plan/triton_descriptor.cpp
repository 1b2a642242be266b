#include "plan/triton_descriptor.hpp"

#include "plan/packing.hpp"
#include "plan/tensor_map.hpp"

namespace cubin::plan {
namespace {

spec::Formula literal(std::uint64_t value, const Location& where) {
  return spec::Formula::literal(numeric::Integer(value), where);
}

void add_scalars(const char* type, const std::vector<std::uint64_t>& values, const Location& where,
                 std::vector<spec::Argument>& passed) {
  for (const std::uint64_t value : values)
    passed.push_back({where, spec::Argument::Numbers{{type, where}, {{}, {literal(value, where)}}}});
}

void add_sizes_and_strides(const device::TensorMap& view, const char* size_type, const Location& where,
                           std::vector<spec::Argument>& passed) {
  add_scalars(size_type, view.shape, where, passed);
  add_scalars("i64", view.strides, where, passed);
}

}  // namespace

device::TensorMap view_of(const spec::Argument::Descriptor& given, const Location& where, Scope& scope) {
  const Packed base = pack_argument({where, spec::Argument::Pointer{given.view.buffer, std::nullopt}},
                                    {.kind = image::ParameterKind::pointer}, scope);
  const numeric::Layout& layout = scope.buffers()[base.argument.pointers.front().buffer].layout;
  device::TensorMap view = plan_view(given.view, layout, where, scope);
  view.fills_with_nan = given.fill && scope.choice(*given.fill, "fill", {"zero", "nan"}) == 1;
  check_view(view, layout, where);
  return view;
}

void add_tma_descriptor(const spec::Argument::Descriptor& given, const Location& where,
                        const spec::TritonLaunch::Descriptor& metadata, Scope& scope,
                        std::vector<spec::Argument>& passed) {
  constexpr std::uint64_t kTritonsL2Promotion = 128;
  const device::TensorMap view = view_of(given, where, scope);
  if (metadata.has_padded_fp4) unsupported_at(where, "descriptors of padded four-bit floats cannot be made");
  if (metadata.element_bytes != size_of(view.type)) {
    refuse_at(where, "the kernel's descriptor has elements of {}, but this buffer's are {}",
              counted(metadata.element_bytes, "byte"), name_of(view.type));
  }
  spec::Argument::TensorMap map{};
  map.view = given.view;
  map.box.where = where;
  for (const std::uint64_t size : metadata.box) map.box.value.push_back(literal(size, where));
  map.swizzle = literal(metadata.swizzle_bytes, where);
  map.l2_promotion = literal(kTritonsL2Promotion, where);
  map.fill = given.fill;
  passed.push_back({where, std::move(map)});
  add_sizes_and_strides(view, "i32", where, passed);
}

void add_plain_descriptor(const spec::Argument::Descriptor& given, const Location& where, const image::Kernel& kernel,
                          Scope& scope, std::vector<spec::Argument>& passed) {
  const device::TensorMap view = view_of(given, where, scope);
  passed.push_back({where, spec::Argument::Pointer{given.view.buffer, given.view.offset}});
  add_sizes_and_strides(view, "i64", where, passed);
  // Releases differ in the flags that follow: none, one for filling with NaN, or a second for rounding to TF32.
  const auto is_flag_next = [&] {
    return passed.size() < kernel.parameters.size() && kernel.parameters[passed.size()].size == 1;
  };
  for (bool flag = view.fills_with_nan; is_flag_next(); flag = false)
    add_scalars("bool", {flag ? 1U : 0U}, where, passed);
  add_sizes_and_strides(view, "i32", where, passed);
}

}  // namespace cubin::plan
