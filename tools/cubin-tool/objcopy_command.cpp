#include "commands.hpp"

#include <fnmatch.h>

#include "embed/object_writer.hpp"
#include "messages.hpp"

namespace cubin::tool {
namespace {

using Change = ObjcopyCommand::Change;

/// GNU's objcopy knows a renamed symbol by its new name, and LLVM's by its old one. Either will do.
bool is_asked(const ObjcopyCommand& command, Change change, const std::string& old_name, const std::string& new_name) {
  bool is_listed = false;
  for (auto [entry, end] = command.changes.equal_range(change); entry != end; ++entry) {
    const bool is_exception = command.has_wildcards && entry->second.starts_with('!');
    const std::string pattern = entry->second.substr(is_exception ? 1 : 0);
    const auto matches = [&](const std::string& name) {
      return command.has_wildcards ? ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0 : pattern == name;
    };
    if (!matches(old_name) && !matches(new_name)) continue;
    if (is_exception) return false;
    is_listed = true;
  }
  return is_listed;
}

void apply_changes(const ObjcopyCommand& command, embed::Symbol& symbol) {
  const std::string old_name = symbol.name;
  const auto renamed = command.new_names.find(old_name);
  symbol.name = command.prefix + (renamed != command.new_names.end() ? renamed->second : old_name);
  const auto asks = [&](Change change) { return is_asked(command, change, old_name, symbol.name); };
  if (command.weakens_all || asks(Change::weaken)) symbol.binding = embed::Binding::weak;
  if (asks(Change::localize) || (command.changes.contains(Change::keep_global) && !asks(Change::keep_global))) {
    symbol.binding = embed::Binding::local;
  }
  if (asks(Change::strip) && !asks(Change::keep)) symbol.name.clear();
}

/// objcopy says nothing, and the link fails later. The usual cause is a path that is not spelled as the script expects.
void warn_of_unused_names(const ObjcopyCommand& command, const embed::Blob& blob) {
  for (const auto& [old_name, new_name] : command.new_names) {
    if (old_name == blob.start.name || old_name == blob.end.name || old_name == blob.size.name) continue;
    print_warning(formatted("there is no symbol {} to rename; those of {} are like {}", old_name, command.input,
                            blob.start.name));
  }
}

}  // namespace

ExitCode execute(const ObjcopyCommand& command) {
  embed::Blob blob =
      embed::Blob::named(InputFile(command.input), embed::underscored(command.input), embed::Scheme::objcopy);
  warn_of_unused_names(command, blob);
  for (embed::Symbol* symbol : blob.symbols()) apply_changes(command, *symbol);
  const std::span blobs(&blob, 1);
  embed::check_distinct(blobs);

  OutputFile out(command.output);
  write_object(blobs, command.placement, command.target, out);
  out.commit();
  if (const auto advice = embed::advice_on_size(blobs)) print_warning(formatted("{}: {}", command.output, *advice));
  return ExitCode::success;
}

}  // namespace cubin::tool
