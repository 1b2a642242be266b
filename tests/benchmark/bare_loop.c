// usage: bare_loop CUBIN
// Prints the seconds that it takes to launch `step` 10,000 times and wait for the last, ten times over.
#include <cuda.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char** words) {
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUstream stream;
  CUdeviceptr memory;
  if (count != 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuModuleLoad(&module, words[1]) || cuModuleGetFunction(&kernel, module, "step") ||
      cuStreamCreate(&stream, CU_STREAM_DEFAULT) || cuMemAlloc(&memory, 32 * sizeof(float)))
    return 1;
  for (int round = 0; round < 10; ++round) {
    const double start = now();
    for (int t = 0; t < 10000; ++t) {
      void* arguments[] = {&memory, &t};
      if (cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, arguments, 0)) return 1;
    }
    if (cuStreamSynchronize(stream)) return 1;
    printf("%f\n", now() - start);
  }
  return 0;
}
