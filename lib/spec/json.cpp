// nlohmann/json tells no positions. Its SAX interface is therefore fed through an iterator that shows how far the
// parser has read: each token starts at the first significant character after the end of the one before.
#include "spec/json.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "spec/json_advice.hpp"
#include "spec/strict_text.hpp"
#include "support/text.hpp"

namespace cubin::spec {
namespace {

using Kind = Json::Kind;

constexpr std::size_t kMaxNesting = 200;
constexpr std::size_t kMaxFileMebibytes = 64;
constexpr std::size_t kMaxValues = 2'000'000;
constexpr std::size_t kMaxStringMebibytes = 4;

/// A pointer into the text that records the furthest position that it has reached.
struct WatchedIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** furthest;

  reference operator*() const { return *at; }
  WatchedIterator& operator++() {
    *furthest = ++at;
    return *this;
  }
  bool operator==(const WatchedIterator& other) const { return at == other.at; }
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

class Builder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Builder(const std::string& path, std::string_view text, Size size)
      : text_(text), size_(size), furthest_(text.data()), locator_(path, text) {}

  Json build() {
    nlohmann::json::sax_parse(WatchedIterator{text_.data(), &furthest_},
                              WatchedIterator{text_.data() + text_.size(), &furthest_}, this);
    return std::move(root_);
  }

  bool null() override { return add({Kind::null, take_token()}); }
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
    if (value.find('\0') != std::string::npos) refuse_at(where, "a string may not contain a NUL character");
    return add({Kind::string, std::move(where), std::move(value)});
  }

  bool key(string_t& name) override {
    const Location where = take_token();
    Open& object = open_.back();
    if (!object.seen_keys.insert(name).second) {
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
  struct Open {
    Json value;
    std::set<std::string> seen_keys{};
  };

  /// The parser has no event for the comma or colon that may come first.
  [[nodiscard]] std::size_t token_start() const {
    const auto after_space = [this](std::size_t from) {
      return std::min(text_.find_first_not_of(" \t\r\n", from), text_.size());
    };
    const std::size_t start = after_space(token_end_);
    const bool follows_item = !open_.empty() && (!open_.back().value.items.empty() || !open_.back().value.keys.empty());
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
    token_end_ =
        std::min(text_.find_first_not_of("+-.0123456789eE", start), text_.size());  // The parser read one more.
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
    if (size_ == Size::limited) check_size(value);
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      open_.back().value.items.push_back(std::move(value));
    }
    return true;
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
  Size size_;
  std::size_t value_count_ = 0;
  std::size_t string_bytes_ = 0;
  const char* furthest_;
  std::size_t token_end_ = 0;
  Locator locator_;
  std::vector<Open> open_;
  Json root_;
};

}  // namespace

const Json* Json::find(std::string_view key) const {
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (keys[index].value == key) return &items[index];
  }
  return nullptr;
}

Json parse_json(const InputFile& file, Size size) {
  if (size == Size::limited && file.bytes().size() > kMaxFileMebibytes << 20)
    refuse("{}: the file has over {} MiB, which is the limit for a spec", file.path(), kMaxFileMebibytes);
  const std::string text = in_context(file.path(), [&] { return to_strict_json(file.bytes()); });
  if (trimmed(text).empty()) refuse("{}: the file is empty", file.path());
  // The parser would take a NUL for the end of the file.
  if (text.find('\0') != std::string::npos)
    refuse("{}: this is not JSON: it contains NUL bytes; if it is UTF-32, save it as UTF-8", file.path());
  return Builder(file.path(), text, size).build();
}

}  // namespace cubin::spec
