// The options of each command. main.cpp fills them in, and NAME_command.cpp has the command's `execute`. Where
// an option is a plain string, an empty one means that it was not given.
#pragma once

#include "arguments.hpp"
#include "embed/source_writer.hpp"
#include "image_filter.hpp"
#include "starter/starter_spec.hpp"
#include "suite.hpp"

namespace cubin::tool {

struct RunCommand {
  SuiteOptions suite;
  std::string device = "auto";
  std::optional<std::string> repeat;
  std::optional<std::string> dump;
  bool deterministic = false;
  bool thorough = false;
  bool races = false;
  bool no_races = false;
};

ExitCode execute(const RunCommand& command);

struct CheckCommand {
  SuiteOptions suite;
  std::vector<std::string> architectures;
};

ExitCode execute(const CheckCommand& command);

struct BenchCommand {
  SuiteOptions suite;
  std::string device = "auto";
  std::optional<std::string> against;
  std::optional<std::string> baseline;
  std::optional<std::string> threshold;
  std::optional<std::string> best;
};

ExitCode execute(const BenchCommand& command);

struct InitCommand {
  starter::Request request;
  std::string output = "-";
  bool force = false;
};

ExitCode execute(const InitCommand& command);

struct CaptureCommand {
  std::vector<std::string> program;
  std::string directory;
  std::vector<std::string> kernels;
  std::optional<std::string> skip;
  std::optional<std::string> count;
  std::optional<std::string> max_size;
  std::string timeout = "10";
  std::string records;
  std::string device = "auto";
  bool list = false;
  bool keeps_allocator = false;
};

/// May also return the program's exit status.
ExitCode execute(const CaptureCommand& command);

struct EmbedCommand {
  enum class Format : std::uint8_t { object, header, source };

  std::vector<std::string> inputs;
  std::string output;
  std::optional<Format> format;
  std::optional<embed::Style> style;
  std::optional<embed::Scheme> scheme;
  embed::Placement placement;
  embed::Naming naming;  ///< Its scheme is set later, from `scheme` or `tvm_cubin`.
  std::string declarations;
  std::string depfile;
  std::string merge;
  std::string target;
  std::vector<std::string> required_kernels;        ///< Each must be in some input.
  std::vector<std::string> required_architectures;  ///< Every input must have an image for each.
  bool raw = false;
  bool verbose = false;

  // --cubin and --name: one input, given as tvm-ffi's tool takes it.
  std::string tvm_cubin;
  std::string tvm_name;

  std::vector<std::string> response_files;  ///< The @FILE arguments that were expanded. They go into the depfile.
};

ExitCode execute(const EmbedCommand& command);

struct InspectCommand {
  ImageFilter filter;
  bool json = false;
  bool images_only = false;
};

ExitCode execute(const InspectCommand& command);

struct ExtractCommand {
  ImageFilter filter;
  std::string directory;
};

ExitCode execute(const ExtractCommand& command);

struct AuditCommand {
  std::vector<std::string> inputs;
  std::vector<std::string> excluded;  ///< Globs.
  std::string top;
  std::string json;
  std::vector<std::string> required_architectures;
  std::vector<std::string> required_kernels;
  std::optional<std::string> max_registers;
  std::optional<std::string> max_stack;
  std::optional<std::string> max_size;
  std::optional<std::string> baseline;
  std::optional<std::string> threshold;
  bool strict = false;
};

ExitCode execute(const AuditCommand& command);

struct PackCommand {
  std::vector<std::string> inputs;
  std::string output;
  std::vector<std::string> architectures;
  std::optional<image::Compression> compression;
};

ExitCode execute(const PackCommand& command);

struct CompileCommand {
  std::string source;
  std::string output;
  std::vector<std::string> architectures;
  std::optional<image::Compression> compression;
  std::string depfile;
  std::string compiler;
  std::string database;
  std::vector<std::string> definitions;
  std::vector<std::string> include_directories;
  std::vector<std::string> instantiations;
  std::vector<std::string> options;
  bool no_cache = false;
  bool verbose = false;
};

ExitCode execute(const CompileCommand& command);

struct DevicesCommand {
  bool json = false;
};

ExitCode execute(const DevicesCommand& command);

// These two replace other tools, and parse their own arguments in those tools' syntax.
ExitCode run_bin2c(const Arguments& arguments);
ExitCode run_objcopy(const Arguments& arguments);

}  // namespace cubin::tool
