// usage: floor CUBIN
// The least that any program can do to test a kernel: load it, launch add_one on 256 elements, and read them back.
#include <cuda.h>

int main(int count, char** words) {
  float values[256] = {0};
  long long length = 256;
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr memory;
  void* arguments[] = {&memory, &memory, &length};
  return count != 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
         cuModuleLoad(&module, words[1]) || cuModuleGetFunction(&kernel, module, "add_one") ||
         cuMemAlloc(&memory, sizeof values) || cuMemcpyHtoD(memory, values, sizeof values) ||
         cuLaunchKernel(kernel, 1, 1, 1, 256, 1, 1, 0, 0, arguments, 0) ||
         cuMemcpyDtoH(values, memory, sizeof values) || values[255] != 1;
}
