#include "parallelism.hpp"

#include "plan/module.hpp"
#include "spec/triton.hpp"
#include "support/machine.hpp"

namespace cubin::tool {
namespace {

std::set<const spec::Spec*> specs_of(const std::vector<Job>& jobs) {
  std::set<const spec::Spec*> specs;
  for (const Job& job : jobs) {
    if (job.spec) specs.insert(job.spec.get());
  }
  return specs;
}

bool may_be_source(const std::optional<spec::Module>& module) {
  if (!module || !module->path) return module.has_value();
  const std::string& path = module->path->value;
  return plan::has_source_extension(path) || spec::is_triton_source(path) || path.ends_with('}');
}

template <typename Kind>
bool has_values(const std::vector<spec::Buffer>& buffers) {
  const auto is_of_kind = [](const std::optional<spec::Values>& values) {
    return values && std::holds_alternative<Kind>(values->value);
  };
  return std::ranges::any_of(buffers, [&](const spec::Buffer& buffer) {
    return is_of_kind(buffer.init) || is_of_kind(buffer.expect) || has_values<Kind>(buffer.fields);
  });
}

}  // namespace

Parallelism choose_parallelism(std::optional<std::uint64_t> wanted, std::size_t case_count) {
  constexpr std::uint64_t kLeastBytesEach = std::uint64_t{1} << 30;  // What a compiler takes for large templates.
  if (wanted == 1U || case_count <= 1) return {};
  const Resources machine = available_resources();
  const std::uint64_t most = std::min<std::uint64_t>(case_count, machine.free_bytes / kLeastBytesEach);
  const std::uint64_t workers = std::max<std::uint64_t>(1, std::min(wanted.value_or(machine.cores), most));
  return {static_cast<unsigned>(workers), static_cast<unsigned>(machine.cores), machine.free_bytes / workers};
}

bool has_source(const std::vector<Job>& jobs) {
  return std::ranges::any_of(specs_of(jobs), [](const spec::Spec* spec) {
    return may_be_source(spec->module) || std::ranges::any_of(spec->launches, may_be_source, &spec::Launch::module);
  });
}

std::set<const spec::Spec*> specs_that_keep_order(const std::vector<Job>& jobs, bool dumps) {
  const auto calls_python = [](const spec::Spec* spec) { return has_values<spec::PythonValues>(spec->buffers); };
  const auto reads_files = [](const spec::Spec* spec) { return has_values<spec::FileValues>(spec->buffers); };
  std::set<const spec::Spec*> specs = specs_of(jobs);
  if (dumps && std::ranges::any_of(specs, reads_files)) return specs;  // Any case's dump may be such a file.
  if (std::ranges::none_of(specs, calls_python)) return {};
  std::erase_if(specs, [&](const spec::Spec* spec) { return !calls_python(spec) && !reads_files(spec); });
  return specs;
}

}  // namespace cubin::tool
