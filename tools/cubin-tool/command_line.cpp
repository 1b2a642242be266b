// The only file that includes CLI11, which is slow to compile.
#include "command_line.hpp"

#include <CLI/CLI.hpp>

#include "diagnostic/suggestion.hpp"
#include "report/terminal.hpp"
#include "support/error.hpp"

namespace cubin::tool {
namespace {

constexpr const char* kExitCodes = R"(Exit codes:
  0   done; every case that ran passed
  1   a check failed: wrong values, overrun, fault, timeout
  2   the command, spec or input file is wrong
  3   this machine cannot do it: no GPU, no image for it, beyond its limits
  77  every case was skipped)";

CLI::App* add_embed(CLI::App& app, EmbedCommand& command) {
  CLI::App* const embed = app.add_subcommand("embed", "Put cubins, fatbins or PTX into an object or a header");
  embed->add_option("inputs", command.inputs, "NAME defaults to the file's name: kernels.cubin gives kernels_cubin")
      ->type_name("[NAME=]FILE")
      ->required();
  embed->add_option("-o,--output", command.output, "An object (.o) or a header (.h, .hpp)")
      ->type_name("FILE")
      ->required();
  embed->add_option("--format", command.format, "Instead of the output's extension")->type_name("object|header");
  embed->add_option("--declarations", command.declarations, "Also write the header that declares the object's symbols")
      ->type_name("FILE");
  embed->add_option("--target", command.target, "x86_64, aarch64, ppc64le or riscv64; default: this machine")
      ->type_name("TRIPLE");
  embed->add_flag("--raw", command.raw, "Embed any bytes; otherwise a truncated or unknown image is refused");
  embed->footer(R"(Each input defines NAME[] (16-byte aligned, with a NUL after it), NAME_end and NAME_size.

Example:
  cubin-tool embed kernels.fatbin -o kernels.o --declarations kernels.h)");
  return embed;
}

void add_suite_options(CLI::App& command, SuiteOptions& suite) {
  command.add_option("specs", suite.paths, "Spec files, or directories to search for them")
      ->type_name("SPEC|DIR")
      ->required();
  command.add_option("--set", suite.settings, "Replace a variable, or a swept name's values")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--seed", suite.seed, "Replace the seed of the random data")->type_name("N");
  command.add_option("--timeout", suite.timeout, "Replace the seconds that a case may take")->type_name("S");
  command.add_option("--module", suite.module, "Replace the default module")->type_name("FILE");
  command.add_option("--filter", suite.filters, "Only cases whose name matches; * and ? are wildcards")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command.add_flag("--list", suite.list, "List the cases, one a line, and stop");
  command.add_flag("--strict", suite.strict, "Warnings fail");
  command.add_option("--json", suite.json, "Also write a JSON report; - is standard output")->type_name("FILE");
}

CLI::App* add_run(CLI::App& app, RunCommand& command) {
  CLI::App* const run = app.add_subcommand("run", "Launch the kernels of JSON specs, and check the results");
  add_suite_options(*run, command.suite);
  run->add_option("--device", command.device, "Default: the first GPU, or the CPU where there is no driver")
      ->type_name("auto|cuda[:N]|cpu")
      ->envname("CUBIN_TOOL_DEVICE");
  run->add_flag("--races", command.races, "Run on the CPU device, and report races in shared memory");
  run->add_flag("--no-skips", command.suite.no_skips, "Skipped cases fail");
  run->footer(
      formatted("{}\n\nExample:\n  cubin-tool run add_one.json --set n=1000000 --json report.json", kExitCodes));
  return run;
}

CLI::App* add_check(CLI::App& app, CheckCommand& command) {
  CLI::App* const check = app.add_subcommand("check", "Make every check of a spec that needs no launch, and no GPU");
  add_suite_options(*check, command.suite);
  check->add_option("--arch", command.architectures, "Also check that an image exists for it, and fits its limits")
      ->type_name("sm_90")
      ->allow_extra_args(false);
  check->footer("Example:\n  cubin-tool check specs/ --arch sm_80 --arch sm_90");
  return check;
}

/// CLI11 would only say that a subcommand is required.
void check_command_name(CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (word.starts_with('-') || std::find(names.begin(), names.end(), word) != names.end()) return;
  refuse("there is no command `{}`{}", word, suggestion(word, names, "commands"));
}

}  // namespace

ExitCode execute(const PrintCommand& command) {
  report::Terminal(stdout).write(command.text);
  return ExitCode::success;
}

Command parse_command_line(int argc, char** argv) {
  CLI::App app("Embeds GPU code in programs, and tests kernels from JSON specs.", "cubin-tool");
  app.set_version_flag("--version", "cubin-tool " CUBIN_VERSION);
  app.require_subcommand(1);
  app.footer("Example:\n  cubin-tool run add_one.json");
  EmbedCommand embed;
  RunCommand run;
  CheckCommand check;
  const CLI::App* const embed_parser = add_embed(app, embed);
  const CLI::App* const run_parser = add_run(app, run);
  add_check(app, check);

  if (argc < 2) refuse("no command was given\n\n{}", app.help());
  check_command_name(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return PrintCommand{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return PrintCommand{formatted("{}\n", version.what())};
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    refuse("{}; see `cubin-tool {}--help`", error.what(), commands.empty() ? "" : commands.front()->get_name() + " ");
  }
  run.suite.program = check.suite.program = argv[0];
  if (embed_parser->parsed()) return embed;
  if (run_parser->parsed()) return run;
  return check;
}

}  // namespace cubin::tool
