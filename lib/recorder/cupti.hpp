// The part of CUPTI's callback API that the recorder uses. It is declared here so that the build needs no CUPTI.
#pragma once

#include <cuda.h>

#include <cstring>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "support/bytes.hpp"

namespace cubin::recorder {

/// A call of a driver function, at its entry or its exit. This is the start of CUpti_CallbackData.
struct Call {
  enum class Site : std::uint32_t { entry, exit };

  Site site;
  const char* function_name;
  const void* parameters;  ///< A C struct of the function's arguments.
  const CUresult* result;  ///< Only at the exit.

  [[nodiscard]] bool is_entry() const { return site == Site::entry; }
  [[nodiscard]] bool has_succeeded() const { return !is_entry() && *result == CUDA_SUCCESS; }

  /// The first arguments.
  template <typename... Types>
  [[nodiscard]] std::tuple<Types...> arguments() const {
    std::size_t offset = 0;
    return {next_argument<Types>(offset)...};  // Braces keep the order.
  }

 private:
  template <typename Type>
  Type next_argument(std::size_t& offset) const {
    constexpr std::size_t kSize = sizeof(Type[1]);  // NOLINT(modernize-avoid-c-arrays)
    Type value{};
    offset = align_up(offset, alignof(Type));
    std::memcpy(&value, static_cast<const char*>(parameters) + offset, kSize);
    offset += kSize;
    return value;
  }
};

/// `id` stands for the function.
using Callback = void (*)(void* user_data, std::uint32_t domain, std::uint32_t id, const Call* call);

/// Function ids are below this.
inline constexpr std::uint32_t kFunctionIds = 2048;

/// Subscribes with the first of the candidate libraries that allows it, to the functions for which `is_wanted` is true.
void subscribe(const std::vector<std::string>& candidates, Callback callback,
               const std::function<bool(std::uint32_t id, std::string_view function)>& is_wanted);

}  // namespace cubin::recorder
