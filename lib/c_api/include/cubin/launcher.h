/* The launcher and the compiler for C99, and for any language that can call C. Link cubin::c.
 *
 * A function that can fail returns a status, and cubin_last_error() then has the message. On failure, a handle that
 * was to be returned is null. The driver and NVRTC are loaded on first use. Work goes to the GPU of its stream, or
 * without a stream to the calling thread's current one. All functions may be called from several threads at once.
 *
 * Later releases add functions and statuses, and never change these structs. */
#ifndef CUBIN_LAUNCHER_H
#define CUBIN_LAUNCHER_H

#include <stddef.h>
#include <stdint.h>

#include "cubin/version.h"

/* What a CUstream and a cudaStream_t point to, so that this header needs none of the toolkit's. */
struct CUstream_st;

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cubin_status {
  CUBIN_OK = 0,
  CUBIN_INVALID = 1,     /* The input is wrong, on any machine. */
  CUBIN_UNSUPPORTED = 2, /* The input may be right, but this machine cannot do it. */
  CUBIN_FAULT = 3,       /* A kernel went wrong while it ran. */
  CUBIN_OUT_OF_MEMORY = 4,
  CUBIN_INTERNAL_ERROR = 5
} cubin_status;

/* The CUBIN_VERSION_NUMBER of the library that is loaded. */
int cubin_version(void);

/* The message of this thread's last failure, or "". The next failure overwrites it. At most 16 KiB are kept. */
const char* cubin_last_error(void);

/* The CUresult of this thread's last failure, or 0 if that did not come from CUDA. */
int cubin_last_cuda_error(void);

/* GPUs */

typedef struct cubin_device_info {
  char name[256];
  char architecture[16]; /* "sm_90", as the compiler takes it. */
  unsigned multiprocessors;
  unsigned max_shared_bytes; /* For one block, with the opt-in. */
  uint64_t memory_bytes;
} cubin_device_info;

cubin_status cubin_device_count(int* count);
cubin_status cubin_device_get_info(int ordinal, cubin_device_info* info);

/* The calling thread's GPU, or 0 if it has none yet. */
cubin_status cubin_device_get_current(int* ordinal);

/* Makes the GPU's primary context, which the CUDA runtime uses too, the calling thread's current one. */
cubin_status cubin_device_set_current(int ordinal);

/* Modules: loaded cubins, fatbins or PTX. One module serves every GPU. */

typedef struct cubin_module cubin_module;

/* The bytes are not needed afterwards. PTX need not end in a NUL. */
cubin_status cubin_module_load(const void* image, size_t size, cubin_module** module);
cubin_status cubin_module_load_file(const char* path, cubin_module** module);

/* The code stays loaded while one of its kernels is left. Null is ignored. */
void cubin_module_destroy(cubin_module* module);

/* A `__device__` or `__constant__` variable on the current GPU. `address` or `size` may be null. */
cubin_status cubin_module_get_variable(const cubin_module* module, const char* symbol, uint64_t* address, size_t* size);

/* Kernels */

typedef struct cubin_kernel cubin_kernel;

typedef struct cubin_dim3 {
  unsigned x, y, z;
} cubin_dim3;

/* All members after `block` may be left zero. */
typedef struct cubin_launch_config {
  cubin_dim3 grid;
  cubin_dim3 block;
  unsigned shared_bytes;      /* Dynamic shared memory. The opt-in above 48 KiB is automatic. */
  struct CUstream_st* stream; /* Null is the legacy default stream. */
  cubin_dim3 cluster;         /* In blocks. The opt-in above 8 is automatic. */
  int cooperative;            /* All blocks are resident at once, so that they can wait for each other. */
  int dependent;              /* May start before the stream's previous kernel ends. */
  int has_priority;
  int priority; /* Lower numbers go first. */
} cubin_launch_config;

typedef struct cubin_argument {
  const void* value;
  size_t size;
} cubin_argument;

/* Initialises a cubin_argument from a variable. */
#define CUBIN_ARGUMENT(variable) \
  { &(variable), sizeof(variable) }

/* What a kernel uses and allows on one GPU. */
typedef struct cubin_kernel_attributes {
  unsigned registers;   /* For each thread. */
  unsigned local_bytes; /* For each thread. */
  unsigned static_shared_bytes;
  unsigned max_dynamic_shared_bytes; /* With the opt-in. */
  unsigned max_block_threads;
  unsigned sm;                 /* The architecture of its machine code, such as 90. */
  cubin_dim3 required_block;   /* Zeros if there is none. */
  cubin_dim3 required_cluster; /* Zeros if there is none. */
} cubin_kernel_attributes;

/* By symbol, or by a C++ name such as "ops::scale<float>". If none matches, the message lists the module's kernels. */
cubin_status cubin_module_find_kernel(const cubin_module* module, const char* name, cubin_kernel** kernel);

/* Keep the kernel or its module while a launch is queued, or a graph that captured one is in use. Null is ignored. */
void cubin_kernel_destroy(cubin_kernel* kernel);

/* Valid as long as the kernel is. Null for a null kernel. */
const char* cubin_kernel_symbol(const cubin_kernel* kernel);

/* Queues a launch. The number of arguments and the size of each are checked, unless the driver is older than CUDA
 * 12.4. The values are copied before this returns. */
cubin_status cubin_kernel_launch(const cubin_kernel* kernel, const cubin_launch_config* config,
                                 const cubin_argument* arguments, size_t count);

/* On the current GPU. */
cubin_status cubin_kernel_get_attributes(const cubin_kernel* kernel, cubin_kernel_attributes* attributes);

/* The bytes of each parameter, valid as long as the kernel is. Unsupported under a driver before CUDA 12.4. */
cubin_status cubin_kernel_get_parameters(const cubin_kernel* kernel, const size_t** sizes, size_t* count);

/* How many blocks can be resident at once, on one multiprocessor and on the whole GPU. Either result may be null. */
cubin_status cubin_kernel_get_occupancy(const cubin_kernel* kernel, const cubin_launch_config* config,
                                        unsigned* blocks_per_multiprocessor, unsigned* blocks);

/* Compiling, with NVRTC and a cache on disk. It needs no GPU and no driver. */

typedef struct cubin_program cubin_program;

typedef struct cubin_header {
  const char* name;
  const char* text;
} cubin_header;

/* All members after `architecture` may be left zero. */
typedef struct cubin_compile_request {
  const char* source;       /* Null to read the file `name`. */
  const char* name;         /* What messages call the source. Quoted includes are sought beside it. */
  const char* architecture; /* Such as "sm_90a", or "compute_90" for PTX alone. */
  const char* const* options;
  size_t option_count;
  const char* const* name_expressions; /* Template kernels to instantiate, such as "scale<float>". */
  size_t name_expression_count;
  const cubin_header* headers;
  size_t header_count;
  const char* cache_directory; /* Null for the default, and "" for no cache. */
} cubin_compile_request;

/* An error in the source is CUBIN_INVALID, with the compiler's log as the message. */
cubin_status cubin_compile(const cubin_compile_request* request, cubin_program** program);

/* What the functions below give is valid until this is called. Null is ignored. */
void cubin_program_destroy(cubin_program* program);

/* What to load: the cubin, or else the PTX. */
cubin_status cubin_program_get_image(const cubin_program* program, const void** image, size_t* size);
cubin_status cubin_program_get_ptx(const cubin_program* program, const char** ptx);
cubin_status cubin_program_get_log(const cubin_program* program, const char** log);
cubin_status cubin_program_get_symbol(const cubin_program* program, const char* name_expression, const char** symbol);

#ifdef __cplusplus
}
#endif

#endif
