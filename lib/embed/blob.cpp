#include "embed/blob.hpp"

#include <filesystem>
#include <unordered_map>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::embed {
namespace {

namespace fs = std::filesystem;

bool is_keyword(std::string_view name) {
  constexpr std::string_view kKeywords =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
      " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
      " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline"
      " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
      " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
      " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
      " volatile wchar_t while xor xor_eq ";
  return kKeywords.find(formatted(" {} ", name)) != std::string_view::npos;
}

std::string default_name(const std::string& path) {
  std::string name = fs::path(path).filename().string();
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !is_identifier_part(c); }, '_');
  return is_identifier(name) && !is_keyword(name) ? name : "_" + name;
}

Blob open_blob(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  std::error_code missing;
  if (equals == std::string::npos || fs::exists(argument, missing)) {  // As in out/sm=90/kernels.cubin.
    return {default_name(argument), InputFile(argument)};
  }
  const std::string name = argument.substr(0, equals);
  if (!is_identifier(name)) {
    refuse("{}: there is no such file, and `{}` is not a C identifier to name one with", argument, name);
  }
  if (is_keyword(name)) refuse("{}: `{}` is a keyword of C or C++; choose another name", argument, name);
  return {name, InputFile(argument.substr(equals + 1))};
}

}  // namespace

std::vector<Blob> open_blobs(std::span<const std::string> arguments) {
  std::vector<Blob> blobs;
  std::unordered_map<std::string, std::size_t> definers;
  for (const std::string& argument : arguments) {
    const Blob& blob = blobs.emplace_back(open_blob(argument));
    for (const std::string& symbol : {blob.name, blob.end_name(), blob.size_name()}) {
      const auto [entry, is_new] = definers.emplace(symbol, blobs.size() - 1);
      if (is_new) continue;
      refuse("{} and {} would both define `{}`; name one of them with NAME=FILE", blobs[entry->second].file.path(),
             blob.file.path(), symbol);
    }
  }
  return blobs;
}

}  // namespace cubin::embed
