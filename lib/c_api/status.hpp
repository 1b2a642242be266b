// The boundary of the C API, where exceptions become statuses.
#pragma once

#include <cxxabi.h>

#pragma GCC visibility push(default)
#include "cubin/launcher.h"
#pragma GCC visibility pop

#include "support/error.hpp"

namespace cubin::c_api {

/// Saves the exception being handled as the thread's last error.
cubin_status record_failure() noexcept;

template <typename Work>
cubin_status guarded(const Work& work) {
  try {
    work();
    return CUBIN_OK;
  } catch (const abi::__forced_unwind&) {
    throw;  // This is pthread_cancel at work, and stopping it would abort the process.
  } catch (...) {
    return record_failure();
  }
}

/// `name` is the parameter's.
template <typename T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse("`{}` is null", name);
  return pointer;
}

/// Gives the caller a new handle to what `make` returns, or null if that fails.
template <typename Handle, typename Make>
cubin_status create(Handle** handle, std::string_view name, const Make& make) {
  return guarded([&] {
    *required(handle, name) = nullptr;
    *handle = new Handle{make()};
  });
}

}  // namespace cubin::c_api
