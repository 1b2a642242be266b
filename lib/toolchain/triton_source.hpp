// Has the user's own Triton compile a kernel from its .py file. The Python that does it is in triton/.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "container/architecture.hpp"
#include "numeric/number.hpp"
#include "support/memo.hpp"
#include "support/shared_memo.hpp"

namespace cubin::toolchain {

struct TritonRequest {
  struct Argument {
    enum class Kind : std::uint8_t { null, pointer, scalar, descriptor };

    Kind kind = Kind::null;
    numeric::ElementType type{};
    std::optional<numeric::Number> value{};  ///< A scalar's, unless it is known only at the launch.
    std::vector<std::uint64_t> shape{};
    std::uint64_t byte_offset = 0;  ///< Of a pointer, into its aligned buffer.
    std::vector<std::uint64_t> box{};
    bool pads_with_nan = false;
  };
  struct TypeName {
    std::string text;
  };
  using Constant = std::variant<std::nullptr_t, bool, numeric::Number, std::string, TypeName>;

  std::string path;
  std::string kernel;
  container::Architecture architecture;
  std::vector<std::string> include{};  ///< More directories to import from.
  std::map<std::string, Constant> constants{};
  std::vector<Argument> arguments{};
};

struct TritonOutput {
  std::string machine_code;
  std::string ptx;  ///< Empty for an AMD GPU.
  std::string metadata;
  std::vector<bool> is_passed;  ///< For each argument. Triton makes constants of some.
};

/// Requests that Triton would specialise in the same way share one compilation, or one error.
class TritonCompiler {
 public:
  /// An error in the kernel is `invalid`, with Triton's message; no Python or no Triton is `unsupported`.
  std::shared_ptr<const TritonOutput> compile(const TritonRequest& request);

  /// Compiles nothing that another process with the same memo has.
  void share_through(SharedMemo& memo) { shared_ = &memo; }

 private:
  /// Null if the answer needs the arguments' values, which the request leaves out.
  std::shared_ptr<const TritonOutput> answer(const std::string& request);

  SharedMemo* shared_ = nullptr;
  Memo<std::string, std::shared_ptr<const TritonOutput>> answers_;
};

}  // namespace cubin::toolchain
