// What an audit keeps of the files that it has read: sizes, hashes and a few figures for each kernel, but no code.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "image/image.hpp"
#include "image/signature.hpp"
#include "support/error.hpp"

namespace cubin::audit {

/// What images are grouped by.
struct Target {
  image::Architecture architecture;
  image::Kind kind = image::Kind::cubin;

  /// An empty image of this kind and architecture, for the functions that choose and describe images.
  [[nodiscard]] image::Image as_image() const { return image::Image::bare(kind, architecture, {}); }
  [[nodiscard]] std::string text() const { return describe(as_image()); }
  [[nodiscard]] bool is_machine_code() const { return kind == image::Kind::cubin || kind == image::Kind::amdgpu; }

  friend bool operator==(const Target&, const Target&) = default;
  friend bool operator<(const Target& a, const Target& b);
};

/// Sums over images, in bytes.
struct Sizes {
  std::uint64_t images = 0;   ///< Their count.
  std::uint64_t kernels = 0;  ///< Their count, with copies.
  std::uint64_t stored = 0;
  std::uint64_t unpacked = 0;
  std::uint64_t code = 0;   ///< The part of `unpacked` that is functions.
  std::uint64_t debug = 0;  ///< The part that is debug information.

  Sizes& operator+=(const Sizes& more);
};

using SizesByTarget = std::map<Target, Sizes>;

/// Empty where the image does not tell.
using Figure = std::optional<std::uint32_t>;

inline std::uint32_t saturated(std::uint64_t number) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX));
}

struct Figures {
  Figure code_size;
  Figure registers;
  Figure stack;
  Figure shared;
  Figure spills;

  friend auto operator<=>(const Figures&, const Figures&) = default;
};

/// Each figure, with its name in reports.
inline constexpr auto kFigures = std::to_array<std::pair<std::string_view, Figure Figures::*>>({
    {"code_size", &Figures::code_size},
    {"registers", &Figures::registers},
    {"stack", &Figures::stack},
    {"shared", &Figures::shared},
    {"spills", &Figures::spills},
});

/// Also reads the symbol of a static kernel under -rdc, to which nvcc adds a prefix.
image::Signature demangle_kernel(const std::string& symbol);

/// A kernel's names, which all of its records share.
struct KernelName {
  std::string_view symbol;
  std::string stable;  ///< Empty unless the symbol has a hash that changes with the source's path or contents.

  /// The same in every build and every translation unit.
  [[nodiscard]] std::string_view identity() const { return stable.empty() ? symbol : stable; }

  /// In C++, with its parameters.
  [[nodiscard]] std::string demangled() const;

  /// The same, but shortened if it is very long.
  [[nodiscard]] std::string text() const;
};

/// A kernel as it was compiled for one target.
struct Kernel {
  const KernelName* name = nullptr;
  const Target* target = nullptr;
  Figures figures{};
  std::uint64_t code_hash = 0;
  std::uint32_t copies = 1;       ///< How many of the file's images have this very code.
  bool is_stack_minimum = false;  ///< It recurses or is not linked yet, so only its own frame is known.
};

struct ImageRecord {
  const Target* target = nullptr;
  std::uint64_t stored = 0;
  std::array<std::uint64_t, 2> hash{};  ///< Of its unpacked bytes. Zeros if it cannot be unpacked.
};

struct File {
  std::string path;          ///< For a wheel's member, the wheel's path and then the member's.
  std::uint64_t size = 0;    ///< With its host code.
  std::uint64_t stored = 0;  ///< Its images, with the headers and padding of their fatbins.
  bool is_bare_image = false;
  SizesByTarget sizes{};
  std::vector<ImageRecord> images{};  ///< In the order in which `inspect` numbers them.
  std::vector<Kernel> kernels{};
};

class Inventory {
 public:
  Inventory() = default;
  Inventory(Inventory&&) = default;  // No copy, since records point into the original.

  const KernelName* intern(const std::string& symbol);
  const Target* intern(const Target& target) { return &*targets_.insert(target).first; }

  [[nodiscard]] SizesByTarget sizes() const;
  [[nodiscard]] std::uint64_t stored() const;

  std::vector<File> files;                ///< Those that have GPU code.
  std::vector<std::string> empty_inputs;  ///< The files, folders and wheels that were named, but have none.
  std::vector<Error> errors;              ///< For each file or image that could not be read.
  std::vector<std::string> warnings;

 private:
  std::unordered_map<std::string, KernelName> names_;
  std::set<Target> targets_;
};

}  // namespace cubin::audit
