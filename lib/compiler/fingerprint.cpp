// NVRTC and hiprtc do not report the files that they read, so this file finds them. It follows every #include, whatever
// `#if` it is under, into every directory that has a file of that name. That may be more files than the compiler reads
// but is never fewer, so the key changes when a header is edited, removed, or newly hides another. Contents are hashed;
// times are not, but a Snapshot spares the walk while no file has changed.
#include "compiler/fingerprint.hpp"

#include <array>
#include <deque>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "compiler/encoding.hpp"
#include "compiler/hash.hpp"
#include "compiler/hiprtc_source.hpp"
#include "compiler/include_scanner.hpp"
#include "compiler/options.hpp"
#include "compiler/snapshot.hpp"
#include "support/error.hpp"
#include "support/input_file.hpp"
#include "support/text.hpp"

namespace cubin::compiler {
namespace {

namespace fs = std::filesystem;

/// NVRTC's and clang's other ways to bring in files, which are not followed.
bool hides_files(std::string_view option) {
  constexpr std::array kSuspect{
      "-i",   "--i",       "-X",       "@",           "-optf", "-options-file", "--options-file",
      "-Wp,", "--sysroot", "--config", "-cxx-isystem"};
  const auto starts_it = [&](const char* start) { return option.starts_with(start); };
  return std::any_of(kSuspect.begin(), kSuspect.end(), starts_it) && !starts_it("-Xptxas");
}

class Walker {
 public:
  Walker(const Request& request, const Installation& compiler, const std::vector<Header>& built_in, Hash& hash,
         Snapshot& snapshot)
      : request_(request),
        built_in_(built_in),
        toolkit_(compiler.include_directories),
        hash_(hash),
        snapshot_(snapshot) {
    for (const Option& option : parse_options(request.options)) note(option);
    directories_.push_back(fs::path(request.name).parent_path());
    directories_.insert(directories_.end(), toolkit_.begin(), toolkit_.end());
  }

  Fingerprint walk() {
    scan(request_.source, fs::path(request_.name).parent_path(), false);
    do {
      for (; !pending_.empty(); pending_.pop_front()) follow(pending_.front());
      expand_computed_includes();  // The new files may define the same macros again.
    } while (!pending_.empty());
    return std::move(result_);
  }

 private:
  struct Pending {
    std::string name;
    std::optional<std::string> beside;  // The including file's directory, for a quoted name.
  };

  void note(const Option& option) {
    const auto& [kind, value] = option;
    result_.is_complete &= !uses_date_or_time(value);
    switch (kind) {
      case Option::Kind::define:
        return define(parse_macro(std::string(value).replace(std::min(value.find('='), value.size()), 1, " ")));
      case Option::Kind::undefine: return;
      case Option::Kind::include_path: return directories_.push_back(value);
      case Option::Kind::pre_include: return pending_.push_back({value, ""});
      case Option::Kind::other: result_.is_complete &= !hides_files(trimmed(value));
    }
  }

  void scan(std::string_view text, const std::string& directory, bool is_trusted) {
    Includes includes = scan_includes(text);
    for (const Include& include : includes.named) add_pending(include, directory);
    if (is_trusted) return;
    for (const Include& include : includes.named) note_if_hidden(include, directory);
    for (Macro& definition : includes.definitions) define(std::move(definition));
    for (Macro& use : includes.computed) computed_.emplace_back(std::move(use), directory);
    result_.is_complete &= !uses_date_or_time(text);
  }

  void note_if_hidden(const Include& include, const fs::path& directory) {
    if (!include.is_quoted || include.name.find('/') != std::string::npos) return;
    if (std::ranges::count(built_in_, include.name, &Header::name) == 0) return;
    const std::optional<struct stat> status = snapshot_.look_at(directory / include.name);
    if (status && S_ISREG(status->st_mode)) result_.hidden_files.push_back(directory / include.name);
  }

  void add_pending(const Include& include, const std::string& directory) {
    pending_.push_back({include.name, include.is_quoted ? std::optional(directory) : std::nullopt});
  }

  void define(Macro definition) { definitions_[definition.name].push_back(std::move(definition)); }

  /// Queues the header that each definition of the macro names. If one needs more than a single expansion, or there are
  /// too many to try, the fingerprint is incomplete.
  void expand_computed_includes() {
    constexpr std::size_t kMaxExpansions = 100'000;
    for (const auto& [use, directory] : computed_) {
      const auto found = definitions_.find(use.name);
      if (found == definitions_.end() || (expansions_ += found->second.size()) > kMaxExpansions) {
        result_.is_complete = false;
        continue;
      }
      for (const Macro& definition : found->second) {
        const std::optional<Include> include = expand(use, definition);
        result_.is_complete &= include && (include->is_quoted || !has_macro(include->name));
        if (!include || !expanded_.emplace(include->name, include->is_quoted, directory).second) continue;
        add_pending(*include, directory);
        note_if_hidden(*include, directory);
      }
    }
  }

  [[nodiscard]] bool has_macro(const std::string& name) const {
    return std::ranges::any_of(words_in(name), [this](const std::string& word) { return definitions_.contains(word); });
  }

  void follow(const Pending& include) {
    if (include.beside) visit_file(fs::path(*include.beside) / include.name);
    if (!seen_names_.insert(include.name).second) return;
    for (const std::string& directory : directories_) visit_file(fs::path(directory) / include.name);
    for (const Header& header : built_in_) {
      if (header.name == include.name) scan(header.text, "", true);
    }
    if (const auto given = request_.headers.find(include.name); given != request_.headers.end()) {
      scan(given->second, fs::path(include.name).parent_path(), false);
    }
  }

  void visit_file(const fs::path& path) {
    const std::optional<struct stat> status = snapshot_.look_at(path);
    if (!status || !S_ISREG(status->st_mode)) return;
    // Quoted includes are looked up beside the path as written, so a linked file is scanned once for each directory.
    const std::optional<struct stat> directory = snapshot_.look_at(path.has_parent_path() ? path.parent_path() : ".");
    hash_.add(path.native());
    if (!seen_files_.emplace(status->st_dev, status->st_ino, directory ? directory->st_ino : 0).second) return;
    try {
      const InputFile file(path);
      hash_.add(file.text());
      result_.files.push_back(path);
      const auto holds_it = [&](const std::string& root) { return path.native().starts_with(root + "/"); };
      scan(file.text(), path.parent_path(), std::any_of(toolkit_.begin(), toolkit_.end(), holds_it));
    } catch (const Error&) {
      result_.is_complete = false;  // If the compiler needs the file, it reports the error.
      snapshot_.distrust();
    }
  }

  const Request& request_;
  const std::vector<Header>& built_in_;
  const std::vector<std::string>& toolkit_;
  std::vector<std::string> directories_;
  Hash& hash_;
  Snapshot& snapshot_;
  std::deque<Pending> pending_;
  std::map<std::string, std::vector<Macro>> definitions_;
  std::vector<std::pair<Macro, std::string>> computed_;  // Each with the directory of the file that has it.
  std::set<std::tuple<std::string, bool, std::string>> expanded_;
  std::size_t expansions_ = 0;
  std::set<std::string> seen_names_;
  std::set<std::tuple<dev_t, ino_t, ino_t>> seen_files_;
  Fingerprint result_;
};

void add_request(const Request& request, Hash& hash) {
  hash.add(request.source)
      .add(request.name)
      .add(request.architecture)
      .add_all(request.options)
      .add_all(request.name_expressions);
  for (const auto& [name, text] : request.headers) hash.add(name).add(text);
  if (request.architecture.starts_with("gfx")) hash.add(wrapper_text(request, {})).add(source_file_text(request));
  const bool keeps_lines =
      request.keeps_lines || std::any_of(request.options.begin(), request.options.end(), [](const std::string& option) {
        return option == "-G" || option.find("line") != std::string::npos || option.find("debug") != std::string::npos;
      });
  std::error_code unknown;
  hash.add(keeps_lines ? "lines in " + fs::current_path(unknown).string() : "");  // Line tables hold absolute paths.
  hash.add(request.keeps_lines ? "marked" : "");
}

}  // namespace

Fingerprint fingerprint_of(const Request& request, const Installation& compiler, const std::vector<Header>& built_in) {
  Hash hash;
  hash.add(CUBIN_VERSION).add(compiler.identity);
  for (const Header& header : built_in) hash.add(header.text);
  add_request(request, hash);
  const auto walk = [&](Snapshot& snapshot) {
    const Fingerprint found = Walker(request, compiler, built_in, hash, snapshot).walk();
    return encode_texts(std::array{hash.hexadecimal(), encode_texts(found.files),
                                   std::string(found.is_complete ? "complete" : ""), encode_texts(found.hidden_files)});
  };
  const std::string walk_key = Hash(hash).add("fingerprint").add_all(compiler.include_directories).hexadecimal();
  const std::string encoded = remembered(Cache(request.cache_directory), walk_key, walk);
  const std::vector<std::string_view> parts = view_texts(encoded);
  return {std::string(parts.at(0)), decode_texts(parts.at(1)), !parts.at(2).empty(), decode_texts(parts.at(3))};
}

}  // namespace cubin::compiler
