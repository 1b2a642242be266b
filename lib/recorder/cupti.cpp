#include "recorder/cupti.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace cubin::recorder {
namespace {

constexpr std::uint32_t kDriverDomain = 1;

void subscribe_with(const SharedLibrary& cupti, Callback callback,
                    const std::function<bool(std::uint32_t, std::string_view)>& is_wanted) {
  const auto describe = cupti.require<int (*)(int, const char**)>("cuptiGetResultString");
  const auto name_of = cupti.require<int (*)(std::uint32_t, std::uint32_t, const char**)>("cuptiGetCallbackName");
  const auto enable = cupti.require<int (*)(std::uint32_t, void*, std::uint32_t, std::uint32_t)>("cuptiEnableCallback");
  const auto check = [&](int result) {
    const char* text = "an unknown error";
    if (result == 0) return;
    describe(result, &text);
    unsupported("{} refuses: {}", cupti.path(), text);
  };

  void* subscriber = nullptr;
  check(cupti.require<int (*)(void**, Callback, void*)>("cuptiSubscribe")(&subscriber, callback, nullptr));
  for (std::uint32_t id = 1; id < kFunctionIds; ++id) {
    if (const char* name = nullptr; name_of(kDriverDomain, id, &name) == 0 && name != nullptr && is_wanted(id, name))
      check(enable(1, subscriber, kDriverDomain, id));
  }
}

}  // namespace

void subscribe(const std::vector<std::string>& candidates, Callback callback,
               const std::function<bool(std::uint32_t, std::string_view)>& is_wanted) {
  // A program may have its own, as PyTorch does, and two copies in a process would disturb each other.
  std::vector<std::string> ordered = candidates;
  std::stable_partition(ordered.begin(), ordered.end(), [](const std::string& name) {
    return ::dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
  });
  std::string failures;
  for (const std::string& candidate : ordered) {
    try {
      return subscribe_with(SharedLibrary({candidate}, ""), callback, is_wanted);
    } catch (const Error& error) {
      failures += formatted("\n  {}", trimmed(error.what()));
    }
  }
  unsupported("CUPTI cannot be used in the program:{}", failures);
}

}  // namespace cubin::recorder
