// A stand-in for libcuda.so.1, for what no machine at hand can show: two unlike GPUs (an sm_90 and an sm_80), and an
// old driver. Every module has the kernel `k(void*, int)`, and others with C++ names. Nothing is run.
#pragma once

#include <string>

struct CUstream_st;

/// The calls that changed something since this was last called, a line each.
__attribute__((visibility("default"))) std::string take_driver_log();

__attribute__((visibility("default"))) CUstream_st* stream_on(int device);

__attribute__((visibility("default"))) bool has_context();
