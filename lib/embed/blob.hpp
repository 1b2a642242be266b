#pragma once

#include <optional>
#include <span>
#include <string>

#include "support/input_file.hpp"

namespace cubin::embed {

/// Whose convention the symbol names follow.
enum class Scheme : std::uint8_t { plain, objcopy, tvm_ffi };

/// The size symbol is a variable or, like objcopy's, an absolute symbol whose address is the size.
enum class SizeType : std::uint8_t { u64, u32, absolute, none };

enum class Binding : std::uint8_t { global, weak, local };

struct Symbol {
  std::string name;  ///< Empty if the symbol is left out.
  Binding binding = Binding::global;
};

/// A file to embed, and the symbols for its start, end and size. A NUL is added after it, which the driver needs for
/// PTX.
struct Blob {
  InputFile file;
  Symbol start;
  Symbol end;
  Symbol size;
  SizeType size_type = SizeType::u64;

  /// `name` is what the scheme builds the symbols from. The size's type defaults to the scheme's.
  static Blob named(InputFile file, const std::string& name, Scheme scheme, std::optional<SizeType> size_type = {});

  [[nodiscard]] std::uint64_t byte_count() const { return file.bytes().size(); }

  [[nodiscard]] bool has_size_variable() const { return size_type == SizeType::u64 || size_type == SizeType::u32; }

  /// The symbols that are not left out.
  [[nodiscard]] std::vector<Symbol*> symbols();
  [[nodiscard]] std::vector<const Symbol*> symbols() const;
};

struct Naming {
  Scheme scheme = Scheme::plain;
  std::optional<SizeType> size_type{};
  std::vector<std::string> renames{};  ///< Each is OLD=NEW.
};

/// Opens each `FILE` or `NAME=FILE`. The name defaults to the file's, as an identifier. Refuses a symbol that C and C++
/// cannot use, and symbols that would collide.
std::vector<Blob> open_blobs(std::span<const std::string> arguments, const Naming& naming);

/// Replaces every character that is not a letter or digit with an underscore.
std::string underscored(std::string text);

std::uint64_t total_bytes(std::span<const Blob> blobs);

/// Refuses two symbols with one name.
void check_distinct(std::span<const Blob> blobs);

}  // namespace cubin::embed
