#include "device_data/program.hpp"

#include "case_data/case_data.hpp"
#include "data/rows.hpp"
#include "device_data/cost.hpp"
#include "device_data/translator.hpp"
#include "support/environment.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace cubin::device_data {
namespace {

using Expressions = std::span<const expr::Expression>;

class ProgramWriter {
 public:
  ProgramWriter(const plan::Plan& plan, KernelCache& cache)
      : plan_(plan), cache_(cache), constants_(plan.buffers.size()) {
    write_kernel("find_difference", "DifferenceJob", "flag_difference(job)");
    program_.buffers.resize(plan.buffers.size());
    for (std::size_t index = 0; index < plan.buffers.size(); ++index) write_buffer(index);
    if (std::any_of(plan.buffers.begin(), plan.buffers.end(), std::mem_fn(&plan::Buffer::is_storage)))
      write_kernel("move_field", "FieldJob", "move_field_bytes(job)");
    for (const expr::Expression& assertion : plan.assertions) {
      const std::string name = formatted("assert{}", program_.assertions.size());
      program_.assertions.push_back(expression_kernel(name, {&assertion, 1}, Returns::assertion, 1, false));
    }
  }

  Program finish() && {
    program_.constants = constants_.values();
    program_.kernels = modules_.emplace_back(cache_.get({text_, "fill.cuh", program_.constants.size()}));
    for (const std::shared_ptr<Kernels>& kernels : modules_) kernels->load();
    return std::move(program_);
  }

 private:
  void write_buffer(std::size_t index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    Program::Buffer& kernels = program_.buffers[index];
    const std::string fill = formatted("fill{}", index);
    if (buffer.is_let && buffer.let_value().is_recurrence) {
      for (const std::size_t read : buffer.let_value().initial_reads) program_.buffers[read].is_read = true;
      return;
    }
    if (buffer.init) kernels.initial = kernel_for(fill, *buffer.init, buffer.layout, false);
    if (buffer.is_poisoned())
      kernels.initial =
          write_fill_kernel({fill, size_of(buffer.layout.type)}, "PoisonSource(" + poison_code(plan_, index) + ")");
    if (buffer.expect_where) {
      kernels.selected = expression_kernel(formatted("where{}", index), {&*buffer.expect_where, 1}, Returns::flag,
                                           buffer.layout.count, false);
    }
    if (buffer.expect) {
      kernels.expected = kernel_for(formatted("expect{}", index), *buffer.expect, buffer.layout, !!buffer.expect_where);
      kernels.scan = scan_for(buffer.rule(), !!buffer.expect_where);
    }
    if (buffer.is_unordered) kernels.sorted_scan = scan_for(data::rule_for_sorted(buffer.rule()), false);
  }

  std::shared_ptr<Kernels> scan_for(const data::Rule& rule, bool is_selective) {
    const std::string call = formatted("scan_elements<{}, std::uint{}_t, {}, {}, {}>(job)", code_of(rule.type),
                                       8 * size_of(rule.type), rule.has_initial_values, is_selective, rule.is_plain());
    return modules_.emplace_back(cache_.get({kernel_source("scan", "CompareJob", call), "compare.cuh"}));
  }

  std::optional<FillKernel> kernel_for(const std::string& name, const data::Source& source,
                                       const numeric::Layout& layout, bool is_selective) {
    if (const auto* const random = std::get_if<data::Random>(&source)) return random_kernel(name, *random, layout.type);
    if (!is_computed_on_device(source)) return std::nullopt;
    return expression_kernel(name, data::expressions_of(source), Returns::element, layout.count, is_selective);
  }

  FillKernel expression_kernel(const std::string& name, Expressions expressions, Returns returns, std::uint64_t count,
                               bool is_selective) {
    for (const expr::Expression& expression : expressions) {
      for (const std::size_t read : expression.initial_reads) program_.buffers[read].is_read = true;
    }
    std::optional<expr::Hoisting> hoisting = hoist(expressions, plan_);
    if (!hoisting) return translated_kernel(name, expressions, {plan_}, returns, count, is_selective);

    const auto tables = std::make_shared<Tables>(Tables{std::move(*hoisting)});
    std::swap(text_, tables->original_source);
    tables->original = translated_kernel(name, expressions, {plan_}, returns, count, is_selective);
    std::swap(text_, tables->original_source);
    for (const expr::Table& table : tables->hoisting.tables) write_table(name, table, tables->kernels);
    FillKernel kernel =
        translated_kernel(name, {&tables->hoisting.rest, 1}, {plan_, tables->kernels}, returns, count, is_selective);
    kernel.tables = tables;
    return kernel;
  }

  void write_table(const std::string& owner, const expr::Table& table, std::vector<TableKernel>& kernels) {
    const std::string name = formatted("{}_table{}", owner, kernels.size());
    TableKernel& added = kernels.emplace_back(TableKernel{table.layout, constants_.reserve()});
    const Arrays arrays{plan_, kernels};
    if (const auto* const value = std::get_if<expr::Expression>(&table.value)) {
      added.kernel = translated_kernel(name, {value, 1}, arrays, Returns::element, table.layout.count, false);
      return;
    }
    const auto& product = std::get<expr::MatrixProduct>(table.value);
    const std::string call = formatted("multiply_by_tiles<{}, {}, {}>(job)", code_of(product.left.type),
                                       code_of(product.right.type), product.has_exact_terms);
    added.kernel = ProductKernel{
        product, arrays.initial_slot(product.left.buffer), arrays.initial_slot(product.right.buffer),
        modules_.emplace_back(cache_.get({kernel_source("multiply", "ProductJob", call), "product.cuh"}))};
  }

  FillKernel translated_kernel(const std::string& name, Expressions expressions, const Arrays& arrays, Returns returns,
                               std::uint64_t count, bool is_selective) {
    FillKernel kernel{name};
    if (returns == Returns::element) kernel.element_size = size_of(arrays.layout(*expressions.front().subject).type);
    kernel.has_loop = std::any_of(expressions.begin(), expressions.end(), std::mem_fn(&expr::Expression::has_loop));
    if (kernel.has_loop) kernel.vector_width = 1;  // In a loop, neighbouring threads should read neighbouring elements.
    if (is_quicker_spread(expressions, count, plan_)) kernel.spread_reductions = outermost_reductions(expressions);
    const std::string source = "Source_" + name;
    text_ += translate(expressions, {source, returns, kernel.spread_reductions != 0}, arrays, constants_);
    return write_fill_kernel(kernel, source + "(job)", is_selective);
  }

  FillKernel write_fill_kernel(const FillKernel& kernel, const std::string& source, bool is_selective = false) {
    const std::string bits = formatted("std::uint{}_t", 8 * kernel.element_size);
    const std::string pass = kernel.spread_reductions != 0
                                 ? formatted("fill_spread<{}>", bits)
                                 : formatted("fill<{}, {}, {}>", bits, kernel.vector_width, is_selective);
    write_kernel(kernel.name, "FillJob", formatted("{}(job, {})", pass, source));
    return kernel;
  }

  void write_kernel(const std::string& name, const char* job, const std::string& call) {
    text_ += kernel_source(name, job, call);
  }

  template <typename... Values>
  std::string braced(Values... values) {
    const std::vector<std::string> fields{constants_.add(values)...};
    return formatted("{{{}}}", joined(fields, ", "));
  }

  FillKernel random_kernel(const std::string& name, const data::Random& random, numeric::ElementType type) {
    const std::string stream = "RandomStream" + braced(random.stream.seed, random.stream.name_hash);
    const auto sample = [&](const std::string& distribution) {
      write_kernel(name, "FillJob",
                   formatted("fill_random<{}, std::uint{}_t>(job, {}, {})", code_of(type), 8 * size_of(type), stream,
                             distribution));
      return FillKernel{name, size_of(type)};
    };
    return std::visit(
        Overloaded{
            [&](const numeric::UniformIntegers& it) { return sample("UniformIntegers" + braced(it.first, it.extent)); },
            [&](const numeric::UniformFloats& it) {
              return sample("UniformFloats" + braced(it.low, it.high, it.first, it.last));
            },
            [&](const numeric::NormalFloats& it) { return sample("NormalFloats" + braced(it.mean, it.deviation)); },
            [&](const numeric::Permutation& it) {
              return write_fill_kernel({name, size_of(type)}, formatted("PermutationSource({}, {}, {})", code_of(type),
                                                                        stream, braced(it.length)));
            }},
        random.distribution);
  }

  const plan::Plan& plan_;
  KernelCache& cache_;
  ConstantTable constants_;
  Program program_;
  std::string text_;
  std::vector<std::shared_ptr<Kernels>> modules_;
};

}  // namespace

Program compile_program(const plan::Plan& plan, KernelCache& cache) {
  try {
    return ProgramWriter(plan, cache).finish();
  } catch (const Untranslatable&) {
    throw case_data::HostFallback("an expression cannot be translated");
  }
}

std::shared_ptr<Kernels> detail_kernels(KernelCache& cache, const data::Rule& rule) {
  return cache.get({kernel_source("compare_chunk", "CompareJob",
                                  formatted("compare_in_detail<{}, {}>(job)", code_of(rule.type), rule.is_plain())),
                    "compare.cuh"});
}

std::optional<Program> make_program(const plan::Plan& plan, KernelCache& cache) {
  const std::string place = lowercase(environment("CUBIN_TOOL_DATA").value_or(""));
  const bool is_auto = place.empty() || place == "auto";
  if (!is_auto && place != "host" && place != "device")
    refuse("CUBIN_TOOL_DATA is `{}`, but must be auto, host or device", place);
  const device::Properties& device = cache.device().properties();
  if (place == "device" && !device.runs_cuda_source)
    unsupported("CUBIN_TOOL_DATA is `device`, but AMD GPUs have no data kernels");
  const bool is_wanted = is_auto
                             ? device.runs_cuda_source && device.outruns_host && estimate_cost(plan).is_quicker_on_gpu()
                             : place == "device";
  if (!is_wanted || plan.buffers.empty()) return std::nullopt;
  if (std::any_of(plan.buffers.begin(), plan.buffers.end(), std::mem_fn(&plan::Buffer::uses_python)))
    return std::nullopt;
  try {
    return ProgramWriter(plan, cache).finish();
  } catch (const Untranslatable&) {
    return std::nullopt;
  } catch (const Error& error) {  // No compiler, or one that is newer than the driver.
    if (!is_auto || error.kind() == ErrorKind::fault) throw;
    return std::nullopt;
  }
}

}  // namespace cubin::device_data
