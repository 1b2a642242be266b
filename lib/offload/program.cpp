#include "offload/program.hpp"

#include <cstdlib>

#include "cubin/compiler.hpp"
#include "offload/cost.hpp"
#include "offload/translator.hpp"
#include "support/overloaded.hpp"

namespace cubin::offload {
namespace {

bool has_loop(const expr::Expression& expression) { return expression.local_count > expr::kFirstLoopSlot; }

class SourceWriter {
 public:
  explicit SourceWriter(const plan::Plan& plan)
      : plan_(plan), words_(plan.buffers.size()), buffers_(plan.buffers.size()) {
    if (!plan.assertions.empty()) throw Untranslatable();
    for (std::size_t index = 0; index < buffers_.size(); ++index) write_kernels(index);
  }

  [[nodiscard]] std::string source() const {
    return formatted(R"({}
extern "C" {{
__constant__ std::uint64_t words[{}];
__device__ unsigned signs[{}];
}}
namespace cubin::offload {{
{}}}
)",
                     kPrelude, words_.values().size(), buffers_.size(), text_);
  }

  Program with(plan::Code code) && { return {std::move(code), words_.values(), std::move(buffers_)}; }

 private:
  void write_kernels(std::size_t index) {
    const plan::Buffer& buffer = plan_.buffers[index];
    if (buffer.variable) throw Untranslatable();
    buffers_[index].run = 4;  // One block of random bits.
    const std::string initial = buffer.init ? source_of(*buffer.init, index, Words::initial_slot(index))
                                            : formatted("PoisonSource{{{}}}", poison_code(plan_, index));
    const std::string expected = buffer.expect ? source_of(*buffer.expect, index, Words::expected_slot(index)) : "";
    const std::string where =
        buffer.expect_where ? computed_source(*buffer.expect_where, Yield::truth) : "Everywhere()";
    const std::string count = words_.add(buffer.layout.count);
    const auto array_at = [&](std::size_t slot) {
      return formatted("Array<{}, std::uint{}_t, {}>{{{}, {}}}", code_of(buffer.layout.type),
                       width_of(buffer.layout.type), buffers_[index].run, Words::at(slot), count);
    };
    const std::string array = array_at(Words::address_slot(index));

    write_kernel("fill", index, formatted("fill({}, {}, {})", array, Words::at(Words::initial_slot(index)), initial));
    buffers_[index].has_check = buffer.expect || (buffer.init && !buffer.is_mutable);
    if (buffer.expect) {
      const numeric::Tolerance& given = buffer.tolerance;
      write_kernel("check", index,
                   formatted("check_expected<{}>({}, {}, {}, {}, Tolerance{})", buffer.is_poisoned(), array, initial,
                             expected, where, braced(given.rtol, given.atol, given.ulps)));
    } else if (buffers_[index].has_check) {
      write_kernel("check", index, formatted("check_untouched({}, {})", array, initial));
    }
    const auto* const expect = buffer.expect ? std::get_if<expr::Expression>(&*buffer.expect) : nullptr;
    buffers_[index].shares_expected =
        expect != nullptr && has_loop(*expect) && !expect->reads_final && !buffer.expect_where;
    if (buffers_[index].shares_expected) {
      write_kernel("expected", index,
                   formatted("fill({}, {}, {})", array_at(Words::kScratch), Words::at(Words::kScratch), expected));
    }
  }

  void write_kernel(const char* job, std::size_t index, const std::string& pass) {
    text_ += formatted("extern \"C\" __global__ void {0}{1}() {{ report(&signs[{1}], {2}); }}\n", job, index, pass);
  }

  template <typename... Values>
  std::string braced(Values... values) {
    const std::vector<std::string> fields{words_.add(values)...};
    return formatted("{{{}}}", joined(fields, ", "));
  }

  /// Code that makes a source of elements. A file's are at the address in `slot`.
  std::string source_of(const data::Source& source, std::size_t index, std::size_t slot) {
    return std::visit(
        Overloaded{[&](const data::Random& random) { return random_source(random, index); },
                   [&](const expr::Expression& expression) { return computed_source(expression, Yield::element); },
                   [&](const InputFile&) {
                     return formatted("StoredSource{{{}, {}}}", code_of(plan_.buffers[index].layout.type),
                                      Words::at(slot));
                   },
                   [](const data::List&) -> std::string { throw Untranslatable(); }},
        source);
  }

  std::string computed_source(const expr::Expression& expression, Yield yield) {
    for (const std::size_t read : expression.initial_reads)
      buffers_[read].needs_copy = plan_.buffers[read].expect || plan_.buffers[read].is_mutable;
    // In a loop, neighbouring threads should read neighbouring elements.
    if (has_loop(expression)) buffers_[expression.subject.value()].run = 1;
    const std::string name = formatted("Computed{}", class_count_++);
    text_ += translate(expression, yield, name, plan_, words_);
    return name + "()";
  }

  std::string random_source(const data::Random& random, std::size_t index) {
    const std::string distribution = std::visit(
        Overloaded{[&](const numeric::UniformIntegers& it) { return "UniformIntegers" + braced(it.first, it.extent); },
                   [&](const numeric::UniformFloats& it) {
                     return "UniformFloats" + braced(it.low, it.high, it.first, it.last);
                   },
                   [&](const numeric::NormalFloats& it) { return "NormalFloats" + braced(it.mean, it.deviation); }},
        random.distribution);
    return formatted("RandomSource({}, RandomStream{}, {})", code_of(plan_.buffers[index].layout.type),
                     braced(random.stream.seed, random.stream.name_hash), distribution);
  }

  const plan::Plan& plan_;
  Words words_;
  std::vector<Program::Buffer> buffers_;
  std::string text_;
  std::size_t class_count_ = 0;
};

plan::Code compile(std::string source, const device::Properties& device) {
  constexpr const char* kName = "<data kernels>";
  compiler::Output output = compiler::compile({std::move(source),
                                               kName,
                                               formatted("sm_{}", device.sm),
                                               {"-std=c++17", "--fmad=false", "--device-int128", "-w"}});
  const bool takes_ptx = output.cubin.empty() || device.runs_only_ptx;
  const InputFile file(kName, takes_ptx ? Bytes(output.ptx.begin(), output.ptx.end()) : std::move(output.cubin));
  return {file, image::list_images(file.bytes()).front()};
}

}  // namespace

std::optional<Program> make_program(const plan::Plan& plan, const device::Properties& device) {
  const char* const setting = std::getenv("CUBIN_TOOL_DATA");
  const std::string_view place = setting != nullptr && *setting != 0 ? setting : "auto";
  if (place != "auto" && place != "host" && place != "device")
    refuse("CUBIN_TOOL_DATA is `{}`, but must be auto, host or device", place);
  const bool is_wanted = place == "auto" ? device.kind != "cpu" && is_quicker_on_gpu(plan) : place == "device";
  if (!is_wanted || plan.buffers.empty()) return std::nullopt;
  try {
    SourceWriter writer(plan);
    plan::Code code = compile(writer.source(), device);
    return std::move(writer).with(std::move(code));
  } catch (const Untranslatable&) {
    return std::nullopt;
  } catch (const Error&) {
    if (place == "device") throw;
    return std::nullopt;
  }
}

}  // namespace cubin::offload
