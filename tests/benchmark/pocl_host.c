// usage: pocl_host SOURCE KERNEL LAUNCHES GRID_X GRID_Y BLOCK_X BLOCK_Y ARGUMENT...
//
// Launches an OpenCL kernel on PoCL, as often as asked. An argument is an integer, or a file with a buffer's contents,
// which gets the results.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kFirstArgument = 8, kMost = 16 };

struct File {
  char* bytes;
  size_t size;
};

static void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) errx(1, "cannot %s: OpenCL error %d", action, status);
}

static struct File map_file(const char* path, int is_written) {
  const int descriptor = open(path, is_written ? O_RDWR : O_RDONLY);
  const size_t size = lseek(descriptor, 0, SEEK_END);
  char* const bytes = mmap(NULL, size, PROT_READ | (is_written ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
  if (bytes == MAP_FAILED) err(1, "%s", path);
  return (struct File){bytes, size};
}

static cl_device_id find_pocl(void) {
  cl_platform_id platforms[kMost];
  cl_uint count = 0;
  check(clGetPlatformIDs(kMost, platforms, &count), "list the platforms");
  for (cl_uint index = 0; index < count && index < kMost; ++index) {
    char name[256] = "";
    cl_device_id device;
    clGetPlatformInfo(platforms[index], CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (strcmp(name, "Portable Computing Language") != 0) continue;
    check(clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_CPU, 1, &device, NULL), "find a CPU");
    return device;
  }
  errx(1, "PoCL is not installed");
}

static cl_kernel compile(cl_context context, struct File source, const char* name) {
  cl_int status;
  const cl_program program = clCreateProgramWithSource(context, 1, (const char**)&source.bytes, &source.size, &status);
  check(status, "read the source");
  check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "compile");
  const cl_kernel kernel = clCreateKernel(program, name, &status);
  check(status, "find the kernel");
  return kernel;
}

int main(int argc, char** argv) {
  const int count = argc - kFirstArgument;
  if (count < 0 || count > kMost) errx(2, "the usage is at the top of pocl_host.c");
  cl_int status;
  const cl_device_id device = find_pocl();
  const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "make a context");
  const cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "make a queue");
  const cl_kernel kernel = compile(context, map_file(argv[1], 0), argv[2]);

  struct File files[kMost] = {0};
  cl_mem buffers[kMost];
  for (int index = 0; index < count; ++index) {
    const char* const argument = argv[kFirstArgument + index];
    if (isdigit(*argument)) {
      check(clSetKernelArg(kernel, index, sizeof(cl_int), &(cl_int){atoi(argument)}), "pass an integer");
      continue;
    }
    files[index] = map_file(argument, 1);
    buffers[index] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, files[index].size, files[index].bytes, &status);
    check(status, "make a buffer");
    check(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[index]), "pass a buffer");
  }

  const size_t block[] = {atoi(argv[6]), atoi(argv[7])};
  const size_t threads[] = {atoi(argv[4]) * block[0], atoi(argv[5]) * block[1]};
  for (int launches = atoi(argv[3]); launches > 0; --launches)
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, threads, block, 0, NULL, NULL), "launch");
  for (int index = 0; index < count; ++index) {
    const struct File file = files[index];
    if (file.bytes == NULL) continue;
    check(clEnqueueReadBuffer(queue, buffers[index], CL_TRUE, 0, file.size, file.bytes, 0, NULL, NULL), "download");
  }
  return 0;
}
