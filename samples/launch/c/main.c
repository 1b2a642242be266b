// The C API: compiles a kernel for the GPU that it finds, and launches it. Exits with 3 if this machine cannot.
#include <cubin/launcher.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static const char kSource[] =
    "__global__ void add_one(float* values, int count) {\n"
    "  if (threadIdx.x < count) values[threadIdx.x] += 1;\n"
    "}\n";

static void check(cubin_status status) {
  if (status == CUBIN_OK) return;
  printf("It cannot be launched: %s\n", cubin_last_error());
  exit(status == CUBIN_UNSUPPORTED ? 3 : 1);
}

static void check_cuda(cudaError_t error) {
  if (error == cudaSuccess) return;
  printf("CUDA failed: %s\n", cudaGetErrorString(error));
  exit(1);
}

static cubin_kernel* compile_kernel(void) {
  cubin_device_info gpu;
  check(cubin_device_get_info(0, &gpu));

  const cubin_compile_request request = {.source = kSource, .name = "add_one.cu", .architecture = gpu.architecture};
  cubin_program* program;
  const void* image;
  size_t size;
  check(cubin_compile(&request, &program));
  check(cubin_program_get_image(program, &image, &size));

  cubin_module* module;
  cubin_kernel* kernel;
  check(cubin_module_load(image, size, &module));
  check(cubin_module_find_kernel(module, "add_one", &kernel));
  cubin_module_destroy(module);  // The kernel keeps the code loaded.
  cubin_program_destroy(program);
  return kernel;
}

int main(void) {
  cubin_kernel* kernel = compile_kernel();

  float values[] = {1, 2, 3};
  const int count = 3;
  void* on_gpu;
  check_cuda(cudaMalloc(&on_gpu, sizeof values));
  check_cuda(cudaMemcpy(on_gpu, values, sizeof values, cudaMemcpyHostToDevice));

  const cubin_launch_config config = {.grid = {1, 1, 1}, .block = {256, 1, 1}};
  const cubin_argument arguments[] = {CUBIN_ARGUMENT(on_gpu), CUBIN_ARGUMENT(count)};
  check(cubin_kernel_launch(kernel, &config, arguments, 2));

  check_cuda(cudaMemcpy(values, on_gpu, sizeof values, cudaMemcpyDeviceToHost));
  check_cuda(cudaFree(on_gpu));
  cubin_kernel_destroy(kernel);
  printf("add_one(1, 2, 3) = %g, %g, %g\n", values[0], values[1], values[2]);
  return values[0] == 2 && values[1] == 3 && values[2] == 4 ? 0 : 1;
}
