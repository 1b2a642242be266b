#pragma once

#include <stdexcept>
#include <string>

/// Marks the public interface. Everything else in the libraries is hidden. In an application it does nothing, so that a
/// module with hidden visibility exports none of these classes.
#ifdef CUBIN_BUILDING
#define CUBIN_API __attribute__((visibility("default")))
#else
#define CUBIN_API
#endif

namespace cubin {

/// Whose problem an error is.
enum class ErrorKind {
  invalid,      ///< The input is wrong, on any machine.
  unsupported,  ///< The input may be right, but this machine cannot do it.
  fault,        ///< A kernel went wrong while it ran.
};

/// The base of every exception that the libraries throw. The message is written for the end user.
class CUBIN_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace cubin
