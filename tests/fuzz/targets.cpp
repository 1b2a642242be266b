#include "fuzz/targets.hpp"

#include "audit/inputs.hpp"
#include "audit/json_report.hpp"
#include "audit/text_report.hpp"
#include "capture/spec_text.hpp"
#include "check/check_plan.hpp"
#include "compiler/include_scanner.hpp"
#include "compiler/nvcc_flags.hpp"
#include "container/cubin_file.hpp"
#include "container/fatbin.hpp"
#include "data/array_file.hpp"
#include "data/fill.hpp"
#include "embed/object_writer.hpp"
#include "emulator/linker.hpp"
#include "image/bundle.hpp"
#include "image/code_object.hpp"
#include "image/compiler_ir.hpp"
#include "image/fatbin_writer.hpp"
#include "image/host_file.hpp"
#include "image/signature.hpp"
#include "image/source_lines.hpp"
#include "launcher/image_check.hpp"
#include "plan/planner.hpp"
#include "ptx/parser.hpp"
#include "report/inventory.hpp"
#include "spec/read_spec.hpp"
#include "spec/triton.hpp"
#include "starter/roles.hpp"
#include "toolchain/option_files.hpp"
#include "zip/archive.hpp"

namespace cubin::fuzz {
namespace {

/// So that one refusal does not hide what comes after it.
template <typename Work>
void regardless(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

/// As `inspect` and `extract` do.
void read_images(const InputFile& input) {
  constexpr std::size_t kMostRead = 8;
  const std::vector<image::Image> images = image::list_images(input.bytes());
  for (const image::Image& image : std::span(images).first(std::min(images.size(), kMostRead))) {
    image::Contents contents = is_readable(image.kind) ? image::read_contents(image) : image::Contents();
    for (image::Kernel& kernel : contents.kernels) image::add_mangled_types(kernel);
    report::contents_as_text({1, image}, contents);
    report::image_as_json({1, image}, &contents);
    image::unpack(image);
    if (const Bytes ptx = image::ptx_inside(image); !ptx.empty()) image::with_source_lines(as_text(ptx), image);
  }
}

void pack(const InputFile& input) {
  std::vector<image::PackInput> inputs;
  for (const image::Image& image : image::list_images(input.bytes())) inputs.push_back({"input", image});
  OutputFile nowhere("/dev/null");
  image::write_fatbin(inputs, image::Compression::none, nowhere);
}

/// Writes both reports.
void report_audit(const audit::Inventory& inventory, const audit::Inventory& baseline) {
  const audit::RequiredArchitecture any{"any", [](const image::Image&) { return true; }};
  const audit::Verdict verdict = audit::judge(inventory, {{any}, {"k"}, 1, 1, 1, &baseline, 0});
  audit::text_report(inventory, verdict, 3);
  OutputFile nowhere("/dev/null");
  audit::write_json_report(inventory, verdict, nowhere);
}

void audit_input(const InputFile& input) {
  const audit::Inventory inventory = audit::read_input(input);
  report_audit(inventory, inventory);
  if (!inventory.errors.empty()) throw Error(inventory.errors.front());
}

void read_baseline(const InputFile& input) {
  static const audit::Inventory kInventory = audit::read_input(InputFile("cases/images/basic.fatbin"));
  report_audit(kInventory, audit::read_json_report(input));
}

/// Also as the launcher, `pack` and `audit` do.
void read_nvidia_images(const InputFile& input) {
  regardless([&] { detail::read_hints(detail::check_image(input.bytes())); });
  regardless([&] { pack(input); });
  regardless([&] { audit_input(input); });
  read_images(input);
}

/// Keeps the fuzzer to one format.
template <bool (*IsOfFormat)(ByteView), void (*Use)(const InputFile&)>
void only(const InputFile& input) {
  if (!IsOfFormat(input.bytes())) refuse("it is of another format");
  Use(input);
}

bool is_amd_code(ByteView bytes) { return image::is_bundle(bytes) || image::is_code_object(bytes); }

void read_ptx(const InputFile& input) {
  constexpr std::uint64_t kMostVariableBytes = 1 << 20;
  regardless([&] { read_nvidia_images(input); });
  const ptx::Module syntax = ptx::parse_module(input.text());
  for (const ptx::Variable& variable : syntax.variables) {
    if (variable.size() > kMostVariableBytes) return;  // That much memory is its to ask for.
  }
  emulator::Memory memory;
  const emulator::Module module(std::string(input.text()), memory);
  for (const ptx::Function& function : syntax.functions) {
    regardless([&] { starter::usage_in_ptx(input.text(), function.name); });
    regardless([&] { emulator::link_kernel(module, function.name); });
  }
}

void merge_into(const InputFile& input) {
  const std::array blobs{embed::Blob::named(InputFile("k", Bytes(5)), "kernels", embed::Scheme::plain)};
  OutputFile nowhere("/dev/null");
  embed::write_merged(blobs, {}, input, std::nullopt, nowhere);
  nowhere.commit();
}

/// What the cache and `init` look for in CUDA source.
void scan_source(const InputFile& input) {
  const compiler::Includes includes = compiler::scan_includes(input.text());
  for (const compiler::Macro& use : includes.computed) {
    for (const compiler::Macro& definition : includes.definitions) compiler::expand(use, definition);
  }
  compiler::uses_date_or_time(input.text());
  starter::parameters_in_source(input.text(), "k", 2);
}

/// An entry of a compilation database, but for its response files.
void read_command(const InputFile& input) {
  const std::vector<std::string> words = toolchain::split_command(input.text());
  regardless([&] { compiler::parse_options(words); });
  for (const compiler::Flag& flag : compiler::with_host_flags_first(compiler::parse_flags(words)))
    compiler::split_at_commas(flag.text());
  compiler::options_for_nvrtc(compiler::overridden_by(words, {"-DN=1", "-std=c++20"}));
}

void drop_files(spec::Buffer& buffer) {
  for (auto* const values : {&buffer.init, &buffer.expect}) {
    if (*values && (std::holds_alternative<spec::FileValues>((*values)->value) ||
                    std::holds_alternative<spec::PythonValues>((*values)->value)))
      values->reset();
  }
  std::ranges::for_each(buffer.fields, drop_files);
}

/// As `check` does, but it opens no file of the fuzzer's choosing, and makes only small buffers. To be run in tests/.
void check_spec(const InputFile& input) {
  constexpr std::uint64_t kMostElements = 4096;
  spec::classify(input);
  spec::Spec spec = spec::read_spec(input);
  const std::vector<spec::Case> cases = spec::cases_of(spec);
  const Location where = Location::whole("fuzz");
  spec.module = {.where = where, .path = spec::Text{"cases/images/basic.ptx", where}};
  spec.timeout = expr::Formula::literal(0.2, where);
  for (spec::Launch& launch : spec.launches) launch.module.reset();
  std::ranges::for_each(spec.buffers, drop_files);
  static plan::ModuleCache modules;
  const plan::Target target{device::reference_properties()};
  plan::unmet_requirement(spec, cases.at(0), target.device);
  const plan::Plan plan = plan::make_plan({spec, cases.at(0)}, target, modules);
  for (const plan::Buffer& buffer : plan.buffers) {
    if (buffer.layout.count > kMostElements) return;
  }
  Result result;
  check::dry_run(plan, result);
}

/// Holds the two evaluators to each other as well.
void evaluate(const InputFile& input) {
  using numeric::ElementType;
  const expr::Symbols symbols{{{"n", numeric::Integer(70)}},
                              {{{"x", ElementType::f32, {7, 10}, 70}},
                               {{"a", ElementType::i64, {70}, 70}},
                               {{"y", ElementType::f64, {7, 10}, 70}}}};
  Bytes contents(70 * sizeof(double));
  for (std::size_t at = 0; at < contents.size(); ++at) contents[at] = static_cast<std::uint8_t>(at % 8 < 4 ? at : 0);
  std::vector<expr::BufferView> views;
  for (const expr::BufferSymbol& buffer : symbols.buffers)
    views.push_back({&buffer.layout, contents.data(), contents.data()});

  const auto formula = expr::Formula::parse(std::string(input.text()), Location::whole("fuzz"));
  const expr::Expression expression = expr::bind(formula, symbols, expr::Stage::checking, 2);
  const Deadline deadline(0.1);
  const Bytes filled = data::fill(symbols.buffers.back().layout, expression, {views, deadline});
  if (expr::Evaluator(expression, views, deadline).element_at(33) != load_element(ElementType::f64, filled.data(), 33))
    throw std::logic_error("the evaluators differ");
}

void use_array(const data::Array& array) {
  if (array.contents.bytes().size() != data::size_in_bytes(array.shape, array.item_size))
    throw std::logic_error("an array's contents do not fit its shape");
  if (array.type) data::converted(array.contents.bytes(), array.type->element, array.type->element);
  for (const data::ArrayField& field : array.fields) use_array(data::field_of(array, field.name));
}

/// As `capture` does, but with no replay. To be run in tests/.
void write_specs_of_record(const InputFile& input) {
  static capture::RecordedModules modules;
  const capture::Recorded recorded(record::parse_record(input.text()), record::Store("capture/records/files"), modules);
  for (capture::Draft& draft : capture::first_drafts(recorded)) {
    for (const bool is_raw : {true, false}) {
      draft.is_raw = is_raw;
      capture::spec_text(draft, "", [](const std::string& path, std::string_view /*extension*/) { return path; });
    }
  }
}

constexpr auto kTargets = std::to_array<Target>({
    {"cubin", only<container::is_cubin, read_nvidia_images>},
    {"fatbin", only<container::is_fatbin, read_nvidia_images>},
    {"ptx", read_ptx},
    {"bundle", only<is_amd_code, read_images>},
    {"host", only<image::is_host_file, read_images>},
    {"ir", only<image::is_compiler_ir, read_images>},
    {"wheel", only<zip::is_zip, audit_input>},
    {"baseline", read_baseline},
    {"merge", merge_into},
    {"spec", check_spec},
    {"expression", evaluate},
    {"source", scan_source},
    {"command", read_command},
    {"triton", [](const InputFile& input) { spec::read_triton_metadata(input); }},
    {"record", write_specs_of_record},
    {"npy", [](const InputFile& input) { use_array(data::read_npy(input)); }},
    {"npz", [](const InputFile& input) { use_array(data::read_npz(input, "x")); }},
    {"safetensors", [](const InputFile& input) { use_array(data::read_safetensors(input, "x")); }},
});

}  // namespace

bool Target::accepts(ByteView input) const {
  try {
    use(InputFile("input", Bytes(input.begin(), input.end())));
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::span<const Target> targets() { return kTargets; }

}  // namespace cubin::fuzz
