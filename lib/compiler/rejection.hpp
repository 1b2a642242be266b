#pragma once

#include "support/error.hpp"
#include "support/text.hpp"

namespace cubin::compiler {

/// A compile error in the user's source, as opposed to a missing or broken compiler.
class Rejection : public Error {
 public:
  Rejection(const std::string& source_name, std::string_view log, bool is_about_name)
      : Error(ErrorKind::invalid,
              formatted("{} {}:\n{}", source_name,
                        is_about_name
                            ? "has no such kernel template; it is named with its namespace and all its arguments"
                            : "does not compile",
                        trimmed(log))),
        log_(trimmed(log)),
        is_about_name_(is_about_name) {}

  [[nodiscard]] const std::string& log() const { return log_; }

  /// The source compiles, but one of the template instances that were asked for does not exist.
  [[nodiscard]] bool is_about_name() const { return is_about_name_; }

 private:
  std::string log_;
  bool is_about_name_;
};

}  // namespace cubin::compiler
