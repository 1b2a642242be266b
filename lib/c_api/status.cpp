#include "c_api/status.hpp"

#include <array>
#include <cstdio>

#include "cubin/launcher.hpp"

namespace cubin::c_api {
namespace {

/// Plain memory has no destructor, so it can still be used in exit handlers. A longer message is cut.
struct LastError {
  std::array<char, 16384> message;
  int cuda_code;
};

thread_local LastError last_error;

cubin_status record(cubin_status status, const char* message, int cuda_code = 0) {
  std::snprintf(last_error.message.data(), last_error.message.size(), "%s", message);
  last_error.cuda_code = cuda_code;
  return status;
}

cubin_status status_of(ErrorKind kind) {
  if (kind == ErrorKind::invalid) return CUBIN_INVALID;
  return kind == ErrorKind::fault ? CUBIN_FAULT : CUBIN_UNSUPPORTED;
}

}  // namespace

cubin_status record_failure() noexcept {
  try {
    throw;
  } catch (const CudaError& error) {
    return record(status_of(error.kind()), error.what(), error.code());
  } catch (const Error& error) {
    return record(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return record(CUBIN_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(CUBIN_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(CUBIN_INTERNAL_ERROR, "an unknown exception");
  }
}

}  // namespace cubin::c_api

int cubin_version() { return CUBIN_VERSION_NUMBER; }

const char* cubin_last_error() { return cubin::c_api::last_error.message.data(); }

int cubin_last_cuda_error() { return cubin::c_api::last_error.cuda_code; }
