// The kernels behind the handles that the program launches, and which of their launches are to be recorded.
#pragma once

#include <unordered_map>

#include "record/record.hpp"
#include "recorder/images.hpp"

namespace cubin::recorder {

/// The counts that decide whether the next launch of a kernel, or of a graph, is recorded. Kernels of the same name
/// share the first, and have the second each to itself.
struct Tally {
  std::uint64_t* launches = nullptr;  ///< Null if it does not match the request.
  std::uint64_t* recordings = nullptr;
};

struct Kernel {
  CUfunction handle = nullptr;
  bool is_of_any_context = false;  ///< The handle is really a CUkernel.
  std::string symbol{};
  Tally tally{};

  /// In the current context.
  [[nodiscard]] CUfunction function() const;
};

class Kernels {
 public:
  explicit Kernels(const record::Request& request) : request_(request) {}

  Images images;

  /// It is valid until `forget_handles`.
  const Kernel& identify(CUfunction handle);

  /// For when the driver may give the same handles to other kernels. The counts stay.
  void forget_handles();

  /// Null if the loading of its code was not seen.
  std::shared_ptr<LoadedImage> image_of(const Kernel& kernel);

  /// `code` tells apart those that have the same name.
  Tally tally_for(const std::string& name, const std::string& code);

 private:
  [[nodiscard]] bool matches(const std::string& symbol) const;

  const record::Request& request_;
  std::unordered_map<CUfunction, Kernel> by_handle_;
  std::map<std::string, std::uint64_t> launches_;
  std::map<std::pair<std::string, std::string>, std::uint64_t> recordings_;
};

}  // namespace cubin::recorder
