// A stand-in for libcuda.so.1, for what no machine at hand can show: two unlike GPUs (an sm_90 and an sm_80), and an
// old driver. Every module has the kernel `k(void*, int)`, and others with C++ names, and the variable `table`.
// Nothing is run.
#pragma once

#include <string>

struct CUstream_st;

/// The calls that changed something since this was last called, a line each.
__attribute__((visibility("default"))) std::string take_driver_log();

__attribute__((visibility("default"))) bool has_context();

// Python and C call these too.
#pragma GCC visibility push(default)
extern "C" {

CUstream_st* stream_on(int device);

const char* take_driver_log_text();

/// Gives every kernel these parameters, and from then on has each launch described.
void set_parameters(const std::size_t* sizes, std::size_t count);

/// The grid, the block, the shared bytes, the stream, and each argument's bytes in hexadecimal.
const char* describe_last_launch();

void set_capturing(bool captures);
}
#pragma GCC visibility pop
