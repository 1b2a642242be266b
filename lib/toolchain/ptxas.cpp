#include "toolchain/ptxas.hpp"

#include <cstdio>

#include "compiler/cache.hpp"
#include "compiler/hash.hpp"
#include "compiler/installation.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "toolchain/nvcc_installation.hpp"
#include "toolchain/workspace.hpp"

namespace cubin::toolchain {
namespace {

constexpr const char* kPtxName = "in.ptx";

/// A fault of the PTX, as opposed to one of ptxas or of the machine.
struct PtxRefusal : Error {
  explicit PtxRefusal(const std::string& message) : Error(ErrorKind::invalid, message) {}
};

/// Whether the log says that the PTX is of a later version than ptxas knows. It words a version that never existed
/// in the same way.
bool is_too_new(const std::string& log) {
  const std::size_t at = log.find("Unsupported .version");
  std::pair<unsigned, unsigned> given;
  std::pair<unsigned, unsigned> known;
  return at != std::string::npos &&
         std::sscanf(&log[at], "Unsupported .version %u.%u; current version is '%u.%u", &given.first, &given.second,
                     &known.first, &known.second) == 4 &&
         given > known;
}

/// With the first errors, less the name of our temporary file.
[[noreturn]] void refuse_ptx(const std::string& architecture, const std::string& log) {
  constexpr std::size_t kMaxLines = 10;
  const std::string with_file = formatted("ptxas {}, ", kPtxName);
  std::vector<std::string> errors;
  for (std::string_view line : split(log, '\n')) {
    if (line.find("warning :") != std::string::npos || line.ends_with("aborted due to errors")) continue;
    for (const std::string_view start : {std::string_view(with_file), std::string_view("ptxas ")}) {
      if (line.starts_with(start)) line.remove_prefix(start.size());
    }
    if (errors.size() < kMaxLines) errors.emplace_back(line);
  }
  throw PtxRefusal(
      formatted("ptxas refuses the PTX for {}, as a driver would:\n{}", architecture, joined(errors, "\n")));
}

Assembly run_ptxas(const std::string& ptxas, std::string_view ptx, const std::string& architecture,
                   const std::string& kernel) {
  constexpr int kExitCodeIfRefused = 255;
  const Workspace workspace;
  workspace.write(kPtxName, ptx);
  std::vector<std::string> words{ptxas, "-arch=" + architecture, kPtxName, "-o", "out.cubin"};
  if (!kernel.empty()) words.push_back("--entry=" + kernel);
  const auto [exit_code, log] = workspace.run(words, workspace.path());
  const auto says = [&log = log](const char* phrase) { return log.find(phrase) != std::string::npos; };
  if (exit_code == 0) {
    const InputFile cubin = workspace.read("out.cubin");
    return {Bytes(cubin.bytes().begin(), cubin.bytes().end())};
  }
  if (says("is not defined for option 'gpu-name'")) {
    // ptxas knows every target of the versions that it reads, also those that it makes no code for.
    const std::string parsed = workspace.run({ptxas, kPtxName, "-arch=compute_80"}, workspace.path()).log;
    if (parsed.find("Unsupported .target") != std::string::npos) refuse_ptx(architecture, parsed);
    return {.obstacle = formatted("{} does not know {}", ptxas, architecture)};
  }
  if (is_too_new(log)) return {.obstacle = formatted("{} is older than its .version", ptxas)};
  if (exit_code != kExitCodeIfRefused || says("Memory allocation failure") || says("Output file"))
    unsupported("{} failed: {}", ptxas, log);
  refuse_ptx(architecture, log);
}

}  // namespace

Assembly assemble(std::string_view ptx, const container::Architecture& architecture, const std::string& kernel) {
  const std::optional<std::string> ptxas = find_toolkit_program("ptxas", "CUBIN_PTXAS");
  if (!ptxas) return {.obstacle = "no ptxas was found; install the CUDA Toolkit, or set CUDA_HOME or CUBIN_PTXAS"};
  const compiler::Cache cache(std::nullopt);
  const std::string key =
      compiler::Hash().add_all({compiler::identity_of(*ptxas), architecture.text(), kernel}).add(ptx).hexadecimal();
  if (const std::optional<std::string> cubin = cache.find(key)) return {Bytes(cubin->begin(), cubin->end())};
  try {
    Assembly assembly = run_ptxas(*ptxas, ptx, architecture.text(), kernel);
    if (!assembly.cubin.empty()) cache.store(key, as_text(assembly.cubin));
    return assembly;
  } catch (const Shortage&) {
    throw;
  } catch (const PtxRefusal&) {
    throw;
  } catch (const Error& error) {
    return {.obstacle = error.what()};  // A ptxas that does not work says nothing about the PTX.
  }
}

}  // namespace cubin::toolchain
