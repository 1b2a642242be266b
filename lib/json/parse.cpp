// Text to a Json tree, through nlohmann's SAX parser. That reports no positions, so it is fed through an iterator that
// records how far it has read: each token starts at the first significant character after the end of the previous one.
#include <nlohmann/json.hpp>
#include <set>

#include "json/hand_written.hpp"
#include "json/value.hpp"
#include "support/text.hpp"

namespace cubin {
namespace {

using Kind = Json::Kind;

constexpr std::size_t kMaxNesting = 200;
constexpr std::size_t kMaxFileMebibytes = 64;
constexpr std::size_t kMaxValues = 2'000'000;
constexpr std::size_t kMaxStringMebibytes = 4;

/// A pointer into the text that records the furthest position that it has reached.
struct TrackingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** furthest;

  reference operator*() const { return *at; }
  TrackingIterator& operator++() {
    *furthest = ++at;
    return *this;
  }
  bool operator==(const TrackingIterator& other) const { return at == other.at; }
};

/// Turns offsets, in ascending order, into lines and columns. Columns count characters.
class Locator {
 public:
  Locator(const std::string& path, std::string_view text) : text_(text), where_(Location::whole(path)) {
    where_.line = where_.column = 1;
  }

  Location at(std::size_t offset) {
    for (; offset_ < std::min(offset, text_.size()); ++offset_) {
      const char c = text_[offset_];
      if (c == '\n' || (c == '\r' && text_.substr(offset_, 2) != "\r\n")) {
        ++where_.line;
        where_.column = 1;
      } else if (!is_utf8_continuation(c)) {
        ++where_.column;
      }
    }
    return where_;
  }

 private:
  std::string_view text_;
  std::size_t offset_ = 0;
  Location where_;
};

class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  /// In hand-written text, a repeated key or a NUL in a string is a mistake, although JSON allows both.
  TreeBuilder(const std::string& path, std::string_view text, JsonLimits limits, bool is_hand_written)
      : text_(text), limits_(limits), is_hand_written_(is_hand_written), furthest_(text.data()), locator_(path, text) {}

  TreeBuilder& divert(std::string_view key, const std::function<void(const Json&)>& take) {
    diverted_key_ = key;
    take_ = take;
    return *this;
  }

  TreeBuilder& select(const std::function<bool(const std::string&)>& is_wanted) {
    is_wanted_ = is_wanted;
    return *this;
  }

  Json build() {
    nlohmann::json::sax_parse(TrackingIterator{text_.data(), &furthest_},
                              TrackingIterator{text_.data() + text_.size(), &furthest_}, this);
    return std::move(root_);
  }

  bool null() override { return add({Kind::null, take_token(), "null"}); }
  bool boolean(bool value) override {
    return add({Kind::boolean, take_token(), value ? "true" : "false", numeric::Integer(value)});
  }
  bool number_integer(number_integer_t value) override { return add_number(numeric::Integer(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add_number(numeric::Integer(value)); }

  /// Integers beyond 64 bits arrive here too.
  bool number_float(number_float_t value, const string_t& spelling) override {
    if (spelling.find_first_not_of("-0123456789") != std::string::npos) return add_number(value);
    return add_number(
        in_context(locator_.at(token_start()).text(), [&] { return numeric::Integer::parse(spelling).value(); }));
  }

  bool string(string_t& value) override {
    Location where = take_token();
    if (is_hand_written_ && value.find('\0') != std::string::npos)
      refuse_at(where, "a string may not contain a NUL character");
    return add({Kind::string, std::move(where), std::move(value)});
  }

  bool key(string_t& name) override {
    const Location where = take_token();
    OpenContainer& object = open_.back();
    if (is_wanted_ && open_.size() == 1) is_skipping_ = !is_wanted_(name);
    object.has_diverted_items |= is_skipping_;
    if (is_skipping_) return true;
    if (is_hand_written_ && !object.seen_keys.insert(name).second) {
      refuse_at(where, "the key `{}` is repeated; it is first set on line {}", name,
                object.value.find(name)->where.line);
    }
    object.value.keys.push_back({std::move(name), where});
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::list); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::size_t start = token_start();
    refuse_at(locator_.at(start), "invalid JSON: {}", explain_syntax_error(error.what(), text_, start));
  }

 private:
  /// A list or object whose closing bracket is still to come.
  struct OpenContainer {
    Json value;
    std::set<std::string> seen_keys{};
    bool has_diverted_items = false;
  };

  /// Skips a comma or colon before the token, since the parser has no event for those.
  [[nodiscard]] std::size_t token_start() const {
    const auto after_space = [this](std::size_t from) {
      return std::min(text_.find_first_not_of(" \t\r\n", from), text_.size());
    };
    const std::size_t start = after_space(token_end_);
    const bool follows_item = !open_.empty() && (!open_.back().value.items.empty() ||
                                                 !open_.back().value.keys.empty() || open_.back().has_diverted_items);
    return follows_item && start < text_.size() && (text_[start] == ',' || text_[start] == ':') ? after_space(start + 1)
                                                                                                : start;
  }

  Location take_token() {
    Location where = locator_.at(token_start());
    token_end_ = static_cast<std::size_t>(furthest_ - text_.data());
    return where;
  }

  bool add_number(const numeric::Number& value) {
    const std::size_t start = token_start();
    Location where = take_token();
    token_end_ = std::min(text_.find_first_not_of("+-.0123456789eE", start), text_.size());  // The parser read past it.
    return add({Kind::number, std::move(where), std::string(text_.substr(start, token_end_ - start)), value});
  }

  void check_size(const Json& value) {
    if (value.kind == Kind::string) string_bytes_ += value.text.size();
    if (string_bytes_ > kMaxStringMebibytes << 20)
      refuse_at(value.where, "the strings have over {} MiB in all, which is the limit", kMaxStringMebibytes);
    if (++value_count_ > kMaxValues)
      refuse_at(value.where, "there are over {} values, which is the limit; keep data in a .npy file", kMaxValues);
  }

  bool add(Json value) {
    if (is_skipping_ && !open_.empty()) return open_.back().has_diverted_items = true;
    if (limits_ == JsonLimits::spec) check_size(value);
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (is_in_diverted_list()) {
      open_.back().has_diverted_items = true;
      take_(value);
    } else {
      open_.back().value.items.push_back(std::move(value));
    }
    return true;
  }

  [[nodiscard]] bool is_in_diverted_list() const {
    return take_ && open_.size() == 2 && open_.front().value.kind == Kind::object &&
           open_.front().value.keys.back().value == diverted_key_ && open_.back().value.kind == Kind::list;
  }

  bool open(Kind kind) {
    open_.push_back({{kind, take_token()}});
    if (open_.size() > kMaxNesting)
      refuse_at(open_.back().value.where, "this nests more than {} levels deep", kMaxNesting);
    return true;
  }

  bool close() {
    take_token();
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(value));
  }

  std::string_view text_;
  JsonLimits limits_;
  std::function<bool(const std::string&)> is_wanted_;
  bool is_skipping_ = false;  // Within a member of the root that is not wanted.
  bool is_hand_written_;
  std::size_t value_count_ = 0;
  std::size_t string_bytes_ = 0;
  const char* furthest_;
  std::size_t token_end_ = 0;
  Locator locator_;
  std::vector<OpenContainer> open_;
  Json root_;
  std::string_view diverted_key_;
  std::function<void(const Json&)> take_;
};

}  // namespace

Json parse_json(const InputFile& file, JsonLimits limits) {
  if (limits == JsonLimits::spec && file.bytes().size() > kMaxFileMebibytes << 20)
    refuse("{}: the file has over {} MiB, which is the limit for a spec", file.path(), kMaxFileMebibytes);
  const std::string text = in_context(file.path(), [&] { return to_strict_json(file.bytes()); });
  if (trimmed(text).empty()) refuse("{}: the file is empty", file.path());
  // The parser would take a NUL for the end of the file.
  if (text.find('\0') != std::string::npos)
    refuse("{}: this is not JSON: it contains NUL bytes; if it is UTF-32, save it as UTF-8", file.path());
  return TreeBuilder(file.path(), text, limits, /*is_hand_written=*/true).build();
}

Json parse_strict_json(const std::string& name, std::string_view text) {
  return TreeBuilder(name, text, JsonLimits::none, /*is_hand_written=*/false).build();
}

Json parse_strict_json(const std::string& name, std::string_view text, std::string_view key,
                       const std::function<void(const Json&)>& take) {
  return TreeBuilder(name, text, JsonLimits::none, /*is_hand_written=*/false).divert(key, take).build();
}

Json parse_some_members(const std::string& name, std::string_view text,
                        const std::function<bool(const std::string& key)>& is_wanted) {
  return TreeBuilder(name, text, JsonLimits::spec, /*is_hand_written=*/false).select(is_wanted).build();
}

}  // namespace cubin
