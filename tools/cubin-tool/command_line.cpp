// The only file that includes CLI11, which is slow to compile.
#include "command_line.hpp"

#include <CLI/CLI.hpp>

namespace cubin::tool {
namespace {

constexpr const char* kExitCodes = R"(Exit codes:
  0   done; every case that ran passed
  1   a check failed: wrong values, overrun, fault, timeout
  2   the command, spec or input file is wrong
  3   this machine cannot do it: no GPU, no image for it, beyond its limits
  77  every case was skipped)";

/// An option that may be repeated, and takes one value each time.
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<std::string>& values, const std::string& type,
                      const std::string& help) {
  return app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void describe_command(CLI::App& app, EmbedCommand& command) {
  const auto add = [&](const std::string& name, std::string& value, const std::string& type, const std::string& help) {
    return app.add_option(name, value, help)->type_name(type);
  };
  app.add_option("inputs", command.inputs, "NAME defaults to the file's name: kernels.cubin gives kernels_cubin")
      ->type_name("[NAME=]FILE");
  add("-o,--output,--output-obj", command.output, "FILE", "An object (.o), a header (.h, .hpp) or source (.c, .cpp)")
      ->required();
  add("--format", command.format, "object|header|source", "Instead of the output's extension");
  add("--declarations", command.declarations, "FILE", "Also write the header that declares the symbols");
  add("--depfile", command.depfile, "FILE", "Also write the output's dependencies, for Make and Ninja");
  add("--target", command.target, "TRIPLE", "x86_64, aarch64, ppc64le or riscv64; default: this machine");
  add("--section", command.section, "NAME", "Default: a read-only section for each input");
  add("--align", command.alignment, "BYTES", "Default: 16");
  add("--visibility", command.visibility, "hidden|protected|default", "Of the symbols; hidden unless given");
  add("--style", command.style, "string|bytes|embed", "String literals (default), a byte list, or C23's #embed");
  add("--symbols", command.symbols, "plain|objcopy|tvm-ffi",
      "NAME (default), _binary_NAME_start or __tvm_ffi__cubin_NAME");
  add_list(app, "--rename", command.renames, "OLD=NEW", "Give one symbol another name");
  add("--size-type", command.size_type, "u64|u32|absolute|none", "What the size symbol is");
  add("--merge,--input-obj", command.merge, "OBJECT", "Add the data to this object, as symbols local to it");
  add_list(app, "--require-kernel", command.requirements.kernels, "NAME",
           "Exit with 1 unless an input has this kernel");
  add_list(app, "--require-arch", command.requirements.architectures, "sm_90",
           "Exit with 1 unless every input has an image built for it");
  CLI::Option* const cubin =
      add("--cubin", command.tvm_cubin, "FILE", "With --name: an input, as tvm-ffi's embed_cubin takes it");
  cubin->needs(add("--name", command.tvm_name, "NAME", "As in TVM_FFI_EMBED_CUBIN(NAME)")->needs(cubin));
  app.add_flag("--raw", command.raw, "Embed any bytes; otherwise a truncated or unknown image is refused");
  app.add_flag("-v,--verbose", command.verbose, "Say what was embedded");
  app.footer(R"(Each input defines NAME[] (with a NUL after it), NAME_end and NAME_size. @FILE reads more arguments.

Example:
  cubin-tool embed kernels.fatbin -o kernels.o --declarations kernels.h)");
}

void add_image_filter(CLI::App& app, ImageFilter& filter) {
  app.add_option("file", filter.path, "GPU code, NVIDIA's or AMD's, or a host object, archive, library or program")
      ->type_name("FILE")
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
  app.add_option("-o,--output", command.directory, "Made if it is missing")->type_name("DIR")->required();
  app.footer("Example:\n  cubin-tool extract libmodel.so -o images --arch sm_90");
}

template <typename Text>
void add_compiler_options(CLI::App& app, Text& compiler, Text& database) {
  app.add_option("--compiler", compiler, "Default: NVRTC, and nvcc for what NVRTC rejects")->type_name("nvrtc|nvcc");
  app.add_option("--database", database, "Take the source's flags from this compile_commands.json")->type_name("FILE");
}

void describe_command(CLI::App& app, CompileCommand& command) {
  app.add_option("source", command.source, "CUDA or HIP source")->type_name("FILE")->required();
  app.add_option("-o,--output", command.output, "A .cubin, .ptx or .hsaco; - prints PTX")
      ->type_name("FILE")
      ->required();
  app.add_option("--arch", command.architecture, "Default: the first GPU's. With it, no GPU is needed")
      ->type_name("sm_90|gfx90a");
  add_list(app, "-D", command.definitions, "NAME[=VALUE]", "Define a macro");
  add_list(app, "-I", command.include_directories, "DIR", "Search it for headers");
  add_list(app, "--instantiate", command.instantiations, "NAME", "Compile a kernel template, and print its symbol");
  add_list(app, "--option", command.options, "OPTION", "Pass to the compiler, as in --option=--use_fast_math");
  add_compiler_options(app, command.compiler, command.database);
  app.add_option("--depfile", command.depfile, "Also write the output's dependencies, for Make and Ninja")
      ->type_name("FILE");
  app.add_flag("--no-cache", command.no_cache, "Neither read nor write the cache");
  app.add_flag("-v,--verbose", command.verbose, "Say whether the cache had it");
  app.footer("Example:\n  cubin-tool compile scale.cu -o scale.cubin --arch sm_90 --instantiate 'scale<float>'");
}

void describe_command(CLI::App& app, DevicesCommand& command) {
  app.add_flag("--json", command.json, "Print JSON");
  app.footer("Example:\n  cubin-tool devices");
}

void describe_command(CLI::App& app, InitCommand& command) {
  app.add_option("module", command.request.module, "Any module: an image, a host file, or source")
      ->type_name("FILE")
      ->required();
  app.add_option("--kernel", command.request.kernel, "Needed if there are several")->type_name("NAME");
  app.add_option("--triton", command.request.triton, "Triton's metadata; default: the .json beside the module")
      ->type_name("FILE");
  app.add_option("--arch", command.request.architecture, "What source is compiled for; default: sm_90")
      ->type_name("sm_90|gfx90a");
  add_list(app, "-D", command.request.definitions, "NAME[=VALUE]", "Define a macro for source");
  add_list(app, "-I", command.request.include_directories, "DIR", "Search it for headers");
  add_compiler_options(app, command.request.compiler, command.request.database);
  app.add_option("-o,--output", command.output, "Default: standard output")->type_name("SPEC");
  app.add_flag("--force", command.force, "Replace an existing file");
  app.footer("Example:\n  cubin-tool init kernels.cu --kernel add_one -o add_one.json");
}

void add_suite_options(CLI::App& command, SuiteOptions& suite) {
  command.add_option("specs", suite.paths, "Spec files, or directories to search for them")
      ->type_name("SPEC|DIR")
      ->required();
  add_list(command, "--set", suite.settings, "NAME=VALUE", "Replace a variable, or a swept name's values");
  command.add_option("--seed", suite.seed, "Replace the seed of the random data")->type_name("N");
  command.add_option("--timeout", suite.timeout, "Replace the seconds that a case may take")->type_name("S");
  command.add_option("--module", suite.module, "Replace the default module")->type_name("FILE");
  add_list(command, "--filter", suite.filters, "GLOB", "Only cases whose name matches; * and ? are wildcards");
  command.add_option("--shard", suite.shard, "Only the Kth of N disjoint parts of the cases, from 1")->type_name("K/N");
  command.add_flag("--list", suite.list, "List the cases, one a line, and stop");
  command.add_flag("--strict", suite.strict, "Warnings fail");
  command.add_option("--json", suite.json, "Also write a JSON report; - is standard output")->type_name("FILE");
  command.add_option("--junit", suite.junit, "Also write a JUnit report")->type_name("FILE");
}

void describe_command(CLI::App& app, RunCommand& command) {
  add_suite_options(app, command.suite);
  app.add_option("--device", command.device, "Default: the first GPU, or the CPU where there is no driver")
      ->type_name("auto|cuda[:N|:all]|hip[:N|:all]|cpu")
      ->envname("CUBIN_TOOL_DEVICE");
  app.add_option("--repeat", command.repeat, "Run each case this many times")->type_name("N");
  app.add_flag("--deterministic", command.deterministic, "Every run must give the same bits; at least two are made");
  app.add_option("--dump", command.dump, "Write each buffer's final contents to DIR/CASE/BUFFER.npy")->type_name("DIR");
  app.add_flag("--races", command.races, "Run on the CPU device, and report races in shared memory");
  app.add_flag("--no-skips", command.suite.no_skips, "Skipped cases fail");
  app.footer(formatted("{}\n\nExample:\n  cubin-tool run add_one.json --set n=1000000 --json report.json", kExitCodes));
}

void describe_command(CLI::App& app, CheckCommand& command) {
  add_suite_options(app, command.suite);
  add_list(app, "--arch", command.architectures, "sm_90|gfx90a",
           "Also check that an image exists for it, and fits its limits");
  app.footer("Example:\n  cubin-tool check specs/ --arch sm_80 --arch sm_90");
}

void describe_command(CLI::App& app, BenchCommand& command) {
  add_suite_options(app, command.suite);
  app.add_option("--device", command.device, "Default: the first GPU")
      ->type_name("cuda[:N]|hip[:N]")
      ->envname("CUBIN_TOOL_DEVICE");
  app.add_option("--against", command.against, "Also check and time this in place of the default module, taking turns")
      ->type_name("MODULE");
  app.add_option("--baseline", command.baseline, "Fail if slower than in this earlier report")->type_name("FILE");
  app.add_option("--threshold", command.threshold, "How much slower is allowed; default: 5%")->type_name("PERCENT");
  app.add_flag("--no-skips", command.suite.no_skips, "Skipped cases fail");
  app.footer("Example:\n  cubin-tool bench matmul.json --against matmul_v2.cu");
}

/// A command's entry in the table below. `arguments` are those after its name.
struct CommandEntry {
  const char* name;
  const char* summary;
  Command (*parse)(const CommandEntry& entry, const std::string& program, const Arguments& arguments);
};

template <typename Chosen>
Command parse(const CommandEntry& entry, const std::string& program, const Arguments& arguments) {
  Chosen command;
  if constexpr (requires { command.suite; }) command.suite.program = program;
  Arguments words = arguments;
  if constexpr (requires { command.response_files; }) words = expand_response_files(words, command.response_files);

  CLI::App app(entry.summary, formatted("cubin-tool {}", entry.name));
  describe_command(app, command);
  try {
    std::reverse(words.begin(), words.end());  // As CLI11 takes them.
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return PrintCommand{app.help()};
  } catch (const CLI::ParseError& error) {
    refuse("{}; see `cubin-tool {} --help`", error.what(), entry.name);
  }
  return command;
}

/// For the commands that stand in for another tool, and so have its syntax.
template <auto kParse>
Command parse_drop_in(const CommandEntry& /*entry*/, const std::string& /*program*/, const Arguments& arguments) {
  return std::visit([](auto command) { return Command(std::move(command)); }, kParse(arguments));
}

constexpr auto kCommands = std::to_array<CommandEntry>({
    {"run", "Launch the kernels of JSON specs, and check the results", parse<RunCommand>},
    {"check", "Make every check of a spec that needs no launch, and no GPU", parse<CheckCommand>},
    {"bench", "Check specs on a GPU, and then time their launches", parse<BenchCommand>},
    {"init", "Write a spec to start from, by a kernel's signature", parse<InitCommand>},
    {"embed", "Put cubins, fatbins, PTX or AMD code into an object, a header or source", parse<EmbedCommand>},
    {"inspect", "List the images, kernels and variables in a file", parse<InspectCommand>},
    {"extract", "Write out the images in a file, decompressed", parse<ExtractCommand>},
    {"compile", "Compile CUDA or HIP source, with NVRTC, nvcc or hiprtc", parse<CompileCommand>},
    {"devices", "List what can run kernels here, and why the rest cannot", parse<DevicesCommand>},
    {"bin2c", "Stand in for the CUDA Toolkit's bin2c", parse_drop_in<parse_bin2c>},
    {"objcopy", "Stand in for objcopy -I binary", parse_drop_in<parse_objcopy>},
});

std::string overview() {
  return formatted(
      R"(Embeds GPU code in programs, and tests kernels from JSON specs.
Usage: cubin-tool COMMAND [OPTIONS]

Commands:
{}
Options:
  -h,--help  Print this, or after a command its own help
  --version  Print the version

Example:
  cubin-tool run add_one.json
)",
      joined(kCommands, "",
             [](const CommandEntry& entry) { return formatted("  {:<9}{}\n", entry.name, entry.summary); }));
}

/// A link may have a cross toolchain's prefix too, as in aarch64-linux-gnu-objcopy.
std::optional<std::string> drop_in_named(const std::string& program) {
  const std::string name = program.substr(program.find_last_of("/-") + 1);
  return name == "bin2c" || name == "objcopy" ? std::optional(name) : std::nullopt;
}

}  // namespace

Command parse_command_line(Arguments arguments) {
  const std::string program = arguments.empty() ? "cubin-tool" : arguments.front();
  if (const std::optional<std::string> name = drop_in_named(program)) arguments.insert(arguments.begin() + 1, *name);
  if (arguments.size() < 2) refuse("no command was given\n\n{}", overview());

  const std::string& word = arguments[1];
  if (word == "-h" || word == "--help") return PrintCommand{overview()};
  if (word == "--version") return PrintCommand{"cubin-tool " CUBIN_VERSION "\n"};
  std::vector<std::string> names;
  for (const CommandEntry& entry : kCommands) {
    if (word == entry.name) return entry.parse(entry, program, {arguments.begin() + 2, arguments.end()});
    names.emplace_back(entry.name);
  }
  refuse("there is no command `{}`{}", word, suggestion(word, names, "commands"));
}

}  // namespace cubin::tool
