// The program's entry point: parses the command line, and runs the command. This is the only file that includes CLI11,
// which is slow to compile.
//
// Each command has a CLI::App of its own. As CLI11 subcommands they would lose arguments: there, `--` ends the
// subcommand, so `run a.json -- -b.json` fails. Numbers are not parsed by CLI11 either, since it reads 010 as octal.
#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "messages.hpp"
#include "support/descriptor.hpp"
#include "support/text.hpp"

namespace cubin::tool {
namespace {

constexpr const char* kExitCodes = R"(Exit codes:
  0   done; every case that ran passed
  1   a check failed: wrong values, overrun, fault, timeout
  2   the command, spec or input file is wrong
  3   this machine cannot do it: no GPU, no image for it, beyond its limits
  77  every case was skipped)";

/// An option that takes a value. `type` is the value's name in the help.
template <typename Value>
CLI::Option* add_value(CLI::App& app, const std::string& name, Value& value, const std::string& type,
                       const std::string& help) {
  return app.add_option(name, value, help)->type_name(type);
}

/// Newer releases of CLI11 take an empty value as not given, so a variable that CI forgot to set would turn a gate off.
CLI::Option* add_value(CLI::App& app, const std::string& name, std::optional<std::string>& value,
                       const std::string& type, const std::string& help) {
  const auto set = [&value](const std::string& text) { value = text; };
  return app.add_option_function<std::string>(name, set, help)->type_name(type);
}

/// An option whose value is converted as the command line is parsed. An empty value counts as not given.
void add_parsed(CLI::App& app, const std::string& name, const std::function<void(const std::string&)>& parse,
                const std::string& type, const std::string& help) {
  const auto unless_empty = [parse](const std::string& text) {
    if (!text.empty()) parse(text);
  };
  app.add_option_function<std::string>(name, unless_empty, help)->type_name(type);
}

/// An option that takes one of some words. The help lists them, and bash completion reads them from there.
template <typename Value, typename Target>
void add_choice(CLI::App& app, const std::string& name, Target& target, const Choices<Value>& choices,
                const std::string& help) {
  const auto parse = [name, &target, choices](const std::string& word) { target = choice_of(name, word, choices); };
  add_parsed(app, name, parse, joined(choices, "|", [](const auto& choice) { return choice.first; }), help);
}

/// An option that may be repeated, and takes one value each time.
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<std::string>& values, const std::string& type,
                      const std::string& help) {
  return add_value(app, name, values, type, help)->allow_extra_args(false);
}

void describe_command(CLI::App& app, EmbedCommand& command) {
  using Format = EmbedCommand::Format;
  using enum embed::Scheme;
  using enum embed::SizeType;
  const auto parse_section = [&](const std::string& name) {
    in_context("--section", [&] { embed::check_section_name(name); });
    command.placement.section = name;
  };
  const auto parse_alignment = [&](const std::string& text) {
    command.placement.alignment = in_context("--align", [&] { return embed::parse_alignment(text); });
  };
  add_value(app, "inputs", command.inputs, "[NAME=]FILE",
            "NAME defaults to the file's name: kernels.cubin gives kernels_cubin");
  add_value(app, "-o,--output,--output-obj", command.output, "FILE",
            "An object (.o), a header (.h, .hpp) or source (.c, .cpp)")
      ->required();
  add_choice<Format>(app, "--format", command.format,
                     {{"object", Format::object}, {"header", Format::header}, {"source", Format::source}},
                     "Instead of the output's extension");
  add_value(app, "--declarations", command.declarations, "FILE", "Also write the header that declares the symbols");
  add_value(app, "--depfile", command.depfile, "FILE", "Also write the output's dependencies, for Make and Ninja");
  add_value(app, "--target", command.target, "TRIPLE", "x86_64, aarch64, ppc64le or riscv64; default: this machine");
  add_parsed(app, "--section", parse_section, "NAME", "Default: a read-only section for each input");
  add_parsed(app, "--align", parse_alignment, "BYTES", "Default: 16");
  add_choice(app, "--visibility", command.placement.visibility, visibility_choices(),
             "Of the symbols; hidden unless given");
  add_choice<embed::Style>(
      app, "--style", command.style,
      {{"string", embed::Style::string}, {"bytes", embed::Style::bytes}, {"embed", embed::Style::embed}},
      "String literals (default), a byte list, or C23's #embed");
  add_choice<embed::Scheme>(app, "--symbols", command.scheme,
                            {{"plain", plain}, {"objcopy", objcopy}, {"tvm-ffi", tvm_ffi}},
                            "NAME (default), _binary_NAME_start or __tvm_ffi__cubin_NAME");
  add_list(app, "--rename", command.naming.renames, "OLD=NEW", "Give one symbol another name");
  add_choice<embed::SizeType>(app, "--size-type", command.naming.size_type,
                              {{"u64", u64}, {"u32", u32}, {"absolute", absolute}, {"none", none}},
                              "What the size symbol is");
  add_value(app, "--merge,--input-obj", command.merge, "OBJECT", "Add the data to this object, as symbols local to it");
  add_list(app, "--require-kernel", command.required_kernels, "NAME", "Exit with 1 unless an input has this kernel");
  add_list(app, "--require-arch", command.required_architectures, "sm_90",
           "Exit with 1 unless every input has an image built for it");
  CLI::Option* const cubin =
      add_value(app, "--cubin", command.tvm_cubin, "FILE", "With --name: an input, as tvm-ffi's embed_cubin takes it");
  cubin->needs(add_value(app, "--name", command.tvm_name, "NAME", "As in TVM_FFI_EMBED_CUBIN(NAME)")->needs(cubin));
  app.add_flag("--raw", command.raw, "Embed any bytes; otherwise a truncated or unknown image is refused");
  app.add_flag("-v,--verbose", command.verbose, "Say what was embedded");
  app.footer(R"(Each input defines NAME[] (with a NUL after it), NAME_end and NAME_size. @FILE reads more arguments.

Example:
  cubin-tool embed kernels.fatbin -o kernels.o --declarations kernels.h)");
}

void add_image_filter(CLI::App& app, ImageFilter& filter) {
  add_value(app, "file", filter.path, "FILE",
            "GPU code, NVIDIA's or AMD's, or a host object, archive, library or program")
      ->required();
  add_list(app, "--arch", filter.architectures, "sm_90|gfx90a", "Only images built for this architecture");
  add_list(app, "--kernel", filter.kernels, "GLOB", "Only images with such a kernel; * and ? are wildcards");
}

void describe_command(CLI::App& app, InspectCommand& command) {
  add_image_filter(app, command.filter);
  app.add_flag("--images", command.images_only, "List the images alone");
  app.add_flag("--json", command.json, "Print JSON");
  app.footer("Example:\n  cubin-tool inspect libmodel.so --arch sm_90 --kernel '*gemm*'");
}

void describe_command(CLI::App& app, ExtractCommand& command) {
  add_image_filter(app, command.filter);
  add_value(app, "-o,--output", command.directory, "DIR", "Made if it is missing")->required();
  app.footer("Example:\n  cubin-tool extract libmodel.so -o images --arch sm_90");
}

void describe_command(CLI::App& app, AuditCommand& command) {
  add_value(app, "inputs", command.inputs, "FILE|DIR|WHEEL",
            "Libraries, objects and images, or where to search for them")
      ->required();
  add_list(app, "--exclude", command.excluded, "GLOB", "Leave out files of this name or path; * and ? are wildcards");
  add_value(app, "--top", command.top, "N|all", "How many rows each list has; default: 20");
  add_value(app, "--json", command.json, "FILE", "Also write a JSON report, of every kernel; - is standard output");
  add_list(app, "--require-arch", command.required_architectures, "sm_90",
           "Fail unless every library has an image built for it");
  add_list(app, "--require-kernel", command.required_kernels, "NAME", "Fail unless an input has this kernel");
  add_value(app, "--max-registers", command.max_registers, "N", "Fail if a kernel uses more");
  add_value(app, "--max-stack", command.max_stack, "BYTES", "Fail if a kernel needs more");
  add_value(app, "--max-size", command.max_size, "BYTES", "Fail if all GPU code, as stored, takes more; as in 200MiB");
  add_value(app, "--baseline", command.baseline, "FILE", "Fail if something has grown since this earlier report");
  add_value(app, "--threshold", command.threshold, "PERCENT", "How much growth is allowed; default: 5%");
  app.add_flag("--strict", command.strict, "Warnings fail, such as one of kernels that lack a required architecture");
  app.footer(R"(A gate that fails exits with 1.

Example:
  cubin-tool audit dist/ --require-arch sm_90 --baseline last-release.json)");
}

void add_compression_option(CLI::App& app, std::optional<image::Compression>& compression, const std::string& help) {
  using enum image::Compression;
  add_choice<image::Compression>(app, "--compress", compression, {{"zstd", zstd}, {"lz4", lz4}, {"none", none}}, help);
}

void describe_command(CLI::App& app, PackCommand& command) {
  add_value(app, "inputs", command.inputs, "FILE", "Cubins, PTX and fatbins of the same code")->required();
  add_value(app, "-o,--output", command.output, "FILE", "The fatbin")->required();
  add_list(app, "--arch", command.architectures, "sm_90", "Only images built for this architecture");
  add_compression_option(app, command.compression, "Default: as in the input fatbin, or else zstd");
  app.footer("Example:\n  cubin-tool pack k.sm_80.cubin k.sm_90.cubin k.ptx -o k.fatbin");
}

template <typename Text>
void add_compiler_options(CLI::App& app, Text& compiler, Text& database) {
  add_value(app, "--compiler", compiler, "nvrtc|nvcc", "Default: NVRTC, and nvcc for what NVRTC rejects");
  add_value(app, "--database", database, "FILE", "Take the source's flags from this compile_commands.json");
}

void describe_command(CLI::App& app, CompileCommand& command) {
  add_value(app, "source", command.source, "FILE", "CUDA or HIP source")->required();
  add_value(app, "-o,--output", command.output, "FILE", "A .cubin, .ptx, .fatbin or .hsaco; - prints PTX")->required();
  add_list(app, "--arch", command.architectures, "sm_90|gfx90a", "Default: the first GPU's. A fatbin takes several");
  add_compression_option(app, command.compression, "Of a fatbin; default: zstd");
  add_list(app, "-D", command.definitions, "NAME[=VALUE]", "Define a macro");
  add_list(app, "-I", command.include_directories, "DIR", "Search it for headers");
  add_list(app, "--instantiate", command.instantiations, "NAME", "Compile a kernel template, and print its symbol");
  add_list(app, "--option", command.options, "OPTION", "Pass to the compiler, as in --option=--use_fast_math");
  add_compiler_options(app, command.compiler, command.database);
  add_value(app, "--depfile", command.depfile, "FILE", "Also write the output's dependencies, for Make and Ninja");
  app.add_flag("--no-cache", command.no_cache, "Neither read nor write the cache");
  app.add_flag("-v,--verbose", command.verbose, "Say whether the cache had it");
  app.footer("Example:\n  cubin-tool compile scale.cu -o scale.cubin --arch sm_90 --instantiate 'scale<float>'");
}

void describe_command(CLI::App& app, DevicesCommand& command) {
  app.add_flag("--json", command.json, "Print JSON");
  app.footer("Example:\n  cubin-tool devices");
}

void describe_command(CLI::App& app, InitCommand& command) {
  add_value(app, "module", command.request.module, "FILE", "Any module: an image, a host file, or source")->required();
  add_value(app, "--kernel", command.request.kernel, "NAME", "Needed if there are several");
  add_value(app, "--triton", command.request.triton, "FILE", "Triton's metadata; default: the .json beside the module");
  add_value(app, "--arch", command.request.architecture, "sm_90|gfx90a", "What source is compiled for; default: sm_90");
  add_list(app, "-D", command.request.definitions, "NAME[=VALUE]", "Define a macro for source");
  add_list(app, "-I", command.request.include_directories, "DIR", "Search it for headers");
  add_compiler_options(app, command.request.compiler, command.request.database);
  add_value(app, "-o,--output", command.output, "SPEC", "Default: standard output");
  app.add_flag("--force", command.force, "Replace an existing file");
  app.footer("Example:\n  cubin-tool init kernels.cu --kernel add_one -o add_one.json");
}

void describe_command(CLI::App& app, CaptureCommand& command) {
  add_value(app, "program", command.program, "-- PROGRAM ARGS", "Any program that uses CUDA, as it is");
  add_value(app, "-o,--output", command.directory, "DIR", "For the specs, their modules and their data");
  add_list(app, "--kernel", command.kernels, "GLOB", "Only such kernels; * and ? are wildcards");
  add_value(app, "--skip", command.skip, "N", "Pass over this many launches of each kernel");
  add_value(app, "--count", command.count, "N", "Capture this many launches of each kernel; default: 1");
  add_value(app, "--max-size", command.max_size, "BYTES", "Leave out a launch that reaches more memory; default: 4GiB");
  add_value(app, "--timeout", command.timeout, "S", "How long to wait for a launch, or its replay; default: 10");
  app.add_flag("--list", command.list, "Only list the launches, each with the --skip that reaches it");
  app.add_flag("--keep-allocator", command.keeps_allocator, "Set no variable for PyTorch's or JAX's allocator");
  add_value(app, "--records", command.records, "DIR",
            "Keep the raw records here; without a program, make specs of them");
  add_value(app, "--device", command.device, "cuda[:N]|cpu", "Where captures are replayed; default: the first GPU");
  app.footer(
      "A capture holds the program's data and code.\n\nExample:\n"
      "  cubin-tool capture -o captures --kernel '*softmax*' -- python train.py");
}

void add_suite_options(CLI::App& command, SuiteOptions& suite) {
  add_value(command, "specs", suite.paths, "SPEC|DIR", "Spec files, or directories to search for them")->required();
  add_list(command, "--set", suite.settings, "NAME=VALUE", "Replace a variable, or a swept name's values");
  add_value(command, "--seed", suite.seed, "N", "Replace the seed of the random data");
  add_value(command, "--timeout", suite.timeout, "S", "Replace the seconds that a case may take");
  add_value(command, "--module", suite.module, "FILE", "Replace the default module");
  add_list(command, "--filter", suite.filters, "GLOB", "Only cases whose name matches; * and ? are wildcards");
  add_value(command, "--shard", suite.shard, "K/N", "Only the Kth of N disjoint parts of the cases, from 1");
  command.add_flag("--list", suite.list, "List the cases, one a line, and stop");
  command.add_flag("--strict", suite.strict, "Warnings fail");
  add_value(command, "--json", suite.json, "FILE", "Also write a JSON report; - is standard output");
  add_value(command, "--junit", suite.junit, "FILE", "Also write a JUnit report");
}

void add_jobs_option(CLI::App& command, SuiteOptions& suite) {
  const auto parse = [&suite](const std::string& text) { suite.workers = parse_count("--jobs", text, 1); };
  add_parsed(command, "-j,--jobs", parse, "N", "Work on N cases at once; default: one for each core");
}

void describe_command(CLI::App& app, RunCommand& command) {
  add_suite_options(app, command.suite);
  add_jobs_option(app, command.suite);
  add_value(app, "--device", command.device, "auto|cuda[:N|:all]|hip[:N|:all]|cpu",
            "Default: the first GPU, or the CPU where there is no driver")
      ->envname("CUBIN_TOOL_DEVICE");
  add_value(app, "--repeat", command.repeat, "N", "Run each case this many times");
  app.add_flag("--deterministic", command.deterministic, "Every run must give the same bits; at least two are made");
  app.add_flag("--thorough", command.thorough, "Run each case in more ways, for up to ten times the time");
  add_value(app, "--dump", command.dump, "DIR", "Write each buffer's final contents to DIR/CASE/BUFFER.npy");
  app.add_flag("--races", command.races, "Run on the CPU device, which reports races");
  app.add_flag("--no-races", command.no_races, "The CPU device looks for no races, and tracks no unset values");
  app.add_flag("--no-skips", command.suite.no_skips, "Skipped cases fail");
  app.footer(formatted("{}\n\nExample:\n  cubin-tool run add_one.json --set n=1000000 --json report.json", kExitCodes));
}

void describe_command(CLI::App& app, CheckCommand& command) {
  add_suite_options(app, command.suite);
  add_jobs_option(app, command.suite);
  add_list(app, "--arch", command.architectures, "sm_90|gfx90a",
           "Also check that an image exists for it, and fits its limits");
  app.footer("Example:\n  cubin-tool check specs/ --arch sm_80 --arch sm_90");
}

void describe_command(CLI::App& app, BenchCommand& command) {
  add_suite_options(app, command.suite);
  add_value(app, "--device", command.device, "cuda[:N]|hip[:N]", "Default: the first GPU")
      ->envname("CUBIN_TOOL_DEVICE");
  add_value(app, "--against", command.against, "MODULE",
            "Also check and time this in place of the default module, taking turns");
  add_value(app, "--baseline", command.baseline, "FILE", "Fail if slower than in this earlier report");
  add_value(app, "--threshold", command.threshold, "PERCENT", "How much slower is allowed; default: 5%");
  add_value(app, "--best", command.best, "NAME,...", "Name the quickest choice of these swept values");
  app.add_flag("--no-skips", command.suite.no_skips, "Skipped cases fail");
  app.footer("Example:\n  cubin-tool bench matmul.json --against matmul_v2.cu");
}

/// Appends to `words` the given options that can change a case's result.
Arguments rerun_command(const CLI::App& app, Arguments words) {
  for (const std::string name :
       {"--device", "--repeat", "--deterministic", "--thorough", "--races", "--no-races", "--against", "--baseline",
        "--threshold", "--arch", "--set", "--seed", "--timeout", "--module", "--strict", "--no-skips"}) {
    const CLI::Option* const option = app.get_option_no_throw(name);
    if (option == nullptr || option->empty()) continue;
    if (option->get_expected_max() == 0) {
      if (option->as<bool>()) words.push_back(name);
      continue;
    }
    for (const std::string& value : option->results()) {
      if (!value.empty() && !(name == "--device" && value == "auto")) words.insert(words.end(), {name, value});
    }
  }
  return words;
}

/// Newer releases of CLI11 reflow a footer, which would spoil its tables and examples.
std::string help_of(CLI::App& app) {
  const std::string footer = app.get_footer();
  return formatted("{}\n\n{}\n", trimmed(app.footer("")->help()), footer);
}

/// A row of the table below. `arguments` are those after the command's name.
struct CommandEntry {
  const char* name;
  const char* summary;
  ExitCode (*run)(const CommandEntry& entry, const std::string& program, const Arguments& arguments);
};

template <typename Command>
ExitCode run(const CommandEntry& entry, const std::string& program, const Arguments& arguments) {
  Command command;
  Arguments words = arguments;
  if constexpr (requires { command.response_files; }) words = expand_response_files(words, command.response_files);

  CLI::App app(entry.summary, formatted("cubin-tool {}", entry.name));
  // CLI11 would otherwise convert the other options first, and a bad value would hide the help.
  app.get_help_ptr()->each([](const std::string&) { throw CLI::CallForHelp(); });
  describe_command(app, command);
  try {
    std::reverse(words.begin(), words.end());  // CLI11 takes them in reverse.
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return print_help(help_of(app));
  } catch (const CLI::ParseError& error) {
    refuse("{}; see `cubin-tool {} --help`", error.what(), entry.name);
  }
  if constexpr (requires { command.suite; }) command.suite.rerun_command = rerun_command(app, {program, entry.name});
  return execute(command);
}

/// For the commands that replace another tool, and so have that tool's syntax.
template <auto kRun>
ExitCode run_drop_in(const CommandEntry& /*entry*/, const std::string& /*program*/, const Arguments& arguments) {
  return kRun(arguments);
}

constexpr auto kCommands = std::to_array<CommandEntry>({
    {"run", "Launch the kernels of JSON specs, and check the results", run<RunCommand>},
    {"check", "Make every check of a spec that needs no launch, and no GPU", run<CheckCommand>},
    {"bench", "Check specs on a GPU, and then time their launches", run<BenchCommand>},
    {"init", "Write a spec to start from, by a kernel's signature", run<InitCommand>},
    {"capture", "Write specs for the launches of a running program", run<CaptureCommand>},
    {"embed", "Put cubins, fatbins, PTX or AMD code into an object, a header or source", run<EmbedCommand>},
    {"inspect", "List the images, kernels and variables in a file", run<InspectCommand>},
    {"extract", "Write out the images in a file, decompressed", run<ExtractCommand>},
    {"audit", "Measure the GPU code in libraries, folders and wheels, and hold it to limits", run<AuditCommand>},
    {"pack", "Build, prune or recompress a fatbin", run<PackCommand>},
    {"compile", "Compile CUDA or HIP source, with NVRTC, nvcc or hiprtc", run<CompileCommand>},
    {"devices", "List what can run kernels here, and why the rest cannot", run<DevicesCommand>},
    {"bin2c", "Stand in for the CUDA Toolkit's bin2c", run_drop_in<run_bin2c>},
    {"objcopy", "Stand in for objcopy -I binary", run_drop_in<run_objcopy>},
});

std::string overview() {
  return formatted(
      R"(Embeds GPU code in programs, and tests kernels from JSON specs.
Usage: cubin-tool COMMAND [OPTIONS]

Commands:
{}
Options:
  -h,--help     Print this, or after a command its own help, as `cubin-tool help COMMAND` does
  -V,--version  Print the version

Example:
  cubin-tool run add_one.json
)",
      joined(kCommands, "",
             [](const CommandEntry& entry) { return formatted("  {:<9}{}\n", entry.name, entry.summary); }));
}

/// Called through a link named bin2c or objcopy, the tool acts as that command. The link's name may have a cross
/// toolchain's prefix, as in aarch64-linux-gnu-objcopy.
std::optional<std::string> drop_in_named(const std::string& program) {
  const std::string name = program.substr(program.find_last_of("/-") + 1);
  return name == "bin2c" || name == "objcopy" ? std::optional(name) : std::nullopt;
}

/// The first argument is the program's name.
ExitCode run_command_line(Arguments arguments) {
  const std::string program = arguments.empty() ? "cubin-tool" : arguments.front();
  if (const std::optional<std::string> name = drop_in_named(program)) arguments.insert(arguments.begin() + 1, *name);
  if (arguments.size() < 2) refuse("no command was given\n\n{}", overview());

  if (arguments[1] == "help" && arguments.size() > 2) arguments = {program, arguments[2], "--help"};
  const std::string& word = arguments[1];
  if (word == "-h" || word == "--help" || word == "help") return print_help(overview());
  if (word == "-V" || word == "--version") return print_help("cubin-tool " CUBIN_VERSION "\n");
  std::vector<std::string> names;
  for (const CommandEntry& entry : kCommands) {
    if (word == entry.name) return entry.run(entry, program, {arguments.begin() + 2, arguments.end()});
    names.emplace_back(entry.name);
  }
  refuse("there is no command `{}`{}", word, suggestion(word, names, "commands"));
}

ExitCode run_tool(int argc, char** argv) {
  try {
    return run_command_line({argv, argv + argc});
  } catch (const Error& error) {
    print_error(error.what());
    return exit_code_for(error);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(formatted("internal error: {}", error.what()));
  }
  return ExitCode::unsupported;
}

}  // namespace
}  // namespace cubin::tool

int main(int argc, char** argv) {
  cubin::reserve_standard_descriptors();
  return static_cast<int>(cubin::tool::run_tool(argc, argv));
}
