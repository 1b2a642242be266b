#pragma once

#include <map>
#include <variant>

#include "arguments.hpp"
#include "embed/blob.hpp"
#include "embed/placement.hpp"
#include "embed/target.hpp"
#include "print_command.hpp"

namespace cubin::tool {

/// `objcopy -I binary`.
struct ObjcopyCommand {
  enum class Change : std::uint8_t { strip, keep, localize, weaken, keep_global };

  std::string input;
  std::string output;
  embed::Target target;
  embed::Placement placement;
  std::string prefix;
  std::map<std::string, std::string> new_names;
  std::multimap<Change, std::string> changes;  ///< Each with the symbol that it is for.
  bool has_wildcards = false;
  bool weakens_all = false;
};

/// Refuses, by name, the options of objcopy's other jobs.
std::variant<PrintCommand, ObjcopyCommand> parse_objcopy(const Arguments& arguments);

ExitCode execute(const ObjcopyCommand& command);

}  // namespace cubin::tool
