// The C API from C99, on the stand-in driver. usage: c-api-tests TEST PTX_FILE
#include <cubin/launcher.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CUstream_st* stream_on(int device);
const char* take_driver_log_text(void);
void set_parameters(const size_t* sizes, size_t count);
const char* describe_last_launch(void);

static void check(int holds, int line) {
  if (holds) return;
  printf("line %d failed; the last error is: %s\n", line, cubin_last_error());
  exit(1);
}

#define CHECK(condition) check((condition) != 0, __LINE__)
#define CHECK_OK(call) CHECK((call) == CUBIN_OK)
#define CHECK_FAILS(call, status, phrase) CHECK((call) == (status) && strstr(cubin_last_error(), phrase) != NULL)
#define CHECK_TEXT(text, expected) CHECK(strcmp(text, expected) == 0)

static const char* ptx_file;

static cubin_kernel* load_kernel(void) {
  cubin_module* module;
  cubin_kernel* kernel;
  CHECK_OK(cubin_module_load_file(ptx_file, &module));
  CHECK_OK(cubin_module_find_kernel(module, "k", &kernel));
  cubin_module_destroy(module);
  return kernel;
}

static void test_launching(void) {
  const size_t sizes[] = {8, 4};
  set_parameters(sizes, 2);
  cubin_kernel* kernel = load_kernel();
  const uint64_t address = 0x1122;
  const int count = 7;
  const cubin_argument arguments[] = {CUBIN_ARGUMENT(address), CUBIN_ARGUMENT(count), CUBIN_ARGUMENT(address)};
  cubin_launch_config config = {.grid = {2, 3, 4}, .block = {32, 2, 1}, .shared_bytes = 16};
  CHECK_OK(cubin_kernel_launch(kernel, &config, arguments, 2));
  CHECK_TEXT(describe_last_launch(), "2,3,4 32,2,1 16 0 2211000000000000 07000000");
  CHECK_FAILS(cubin_kernel_launch(kernel, &config, arguments, 3), CUBIN_INVALID, "takes 2 arguments, but got 3");
  CHECK_FAILS(cubin_kernel_launch(kernel, &config, arguments + 1, 2), CUBIN_INVALID, "argument 1 of k has 4 bytes");

  config.cluster = (cubin_dim3){2, 1, 1};
  config.has_priority = 1;
  CHECK_OK(cubin_kernel_launch(kernel, &config, arguments, 2));
  config.stream = stream_on(1);
  CHECK_FAILS(cubin_kernel_launch(kernel, &config, arguments, 2), CUBIN_UNSUPPORTED, "has no clusters");
  CHECK(cubin_last_cuda_error() == 801);
  cubin_kernel_destroy(kernel);
  CHECK_TEXT(take_driver_log_text(), "load\nlaunch on 0\nlaunch with 2 on 0\nunload\n");
}

static void test_queries(void) {
  int number;
  cubin_device_info info;
  CHECK(cubin_version() == CUBIN_VERSION_NUMBER);
  CHECK(cubin_device_count(&number) == CUBIN_OK && number == 2);
  CHECK_OK(cubin_device_set_current(1));
  CHECK(cubin_device_get_current(&number) == CUBIN_OK && number == 1);
  CHECK_OK(cubin_device_get_info(1, &info));
  CHECK_TEXT(info.name, "Older");
  CHECK_TEXT(info.architecture, "sm_80");
  CHECK_FAILS(cubin_device_set_current(2), CUBIN_UNSUPPORTED, "no cuda:2");

  cubin_module* module;
  cubin_kernel* kernel;
  uint64_t address;
  size_t size;
  CHECK_OK(cubin_module_load_file(ptx_file, &module));
  CHECK(cubin_module_get_variable(module, "table", &address, &size) == CUBIN_OK && address == 0x1000 && size == 64);
  CHECK_OK(cubin_module_find_kernel(module, "scale", &kernel));
  CHECK_TEXT(cubin_kernel_symbol(kernel), "_ZN3ops5scaleIfLj4EEEvPT_l");

  cubin_kernel_attributes attributes;
  const size_t* sizes;
  unsigned blocks;
  const cubin_launch_config config = {.block = {256, 1, 1}};
  CHECK_OK(cubin_kernel_get_attributes(kernel, &attributes));
  CHECK(attributes.max_block_threads == 1024 && attributes.max_dynamic_shared_bytes == info.max_shared_bytes);
  CHECK(attributes.required_block.x == 0 && attributes.required_cluster.x == 0);
  CHECK(cubin_kernel_get_parameters(kernel, &sizes, &size) == CUBIN_OK && size == 2 && sizes[1] == 4);
  CHECK(cubin_kernel_get_occupancy(kernel, &config, NULL, &blocks) == CUBIN_OK && blocks == 60);
  cubin_kernel_destroy(kernel);
  cubin_module_destroy(module);
}

static void test_compiling(void) {
  const char* const options[] = {"-DSTEP=1234"};
  const char* const names[] = {"add<float>"};
  const cubin_header header = {"add.h", "template <class T> __global__ void add(T* x, int) { int idle; *x += STEP; }"};
  cubin_compile_request request = {"#include <add.h>", "a.cu", "sm_90", options, 1, names, 1, &header, 1, ""};
  cubin_program* program;
  const void* image;
  size_t size;
  const char* text;
  CHECK_OK(cubin_compile(&request, &program));
  CHECK(cubin_program_get_image(program, &image, &size) == CUBIN_OK && size > 4 && memcmp(image, "\177ELF", 4) == 0);
  CHECK(cubin_program_get_ptx(program, &text) == CUBIN_OK && strstr(text, ".entry"));
  CHECK(cubin_program_get_log(program, &text) == CUBIN_OK && strstr(text, "idle"));
  CHECK_OK(cubin_program_get_symbol(program, "add<float>", &text));
  CHECK_TEXT(text, "_Z3addIfEvPT_i");
  CHECK_FAILS(cubin_program_get_symbol(program, "add<int>", &text), CUBIN_INVALID, "add<int>");
  cubin_program_destroy(program);

  request.option_count = 0;
  CHECK_FAILS(cubin_compile(&request, &program), CUBIN_INVALID, "STEP");
  CHECK(program == NULL);
  request.source = NULL;
  CHECK_FAILS(cubin_compile(&request, &program), CUBIN_INVALID, "a.cu");
}

static void* fail_in_thread(void* unused) {
  CHECK_TEXT(cubin_last_error(), "");
  CHECK_FAILS(cubin_device_count(NULL), CUBIN_INVALID, "`count` is null");
  return unused;
}

static void test_errors(void) {
  cubin_kernel* kernel = load_kernel();
  cubin_module* module;
  const cubin_launch_config config = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
  const cubin_argument missing[] = {{NULL, 8}, {NULL, 4}};
  CHECK_FAILS(cubin_kernel_launch(NULL, &config, NULL, 0), CUBIN_INVALID, "`kernel` is null");
  CHECK_FAILS(cubin_kernel_launch(kernel, NULL, NULL, 0), CUBIN_INVALID, "`config` is null");
  CHECK_FAILS(cubin_kernel_launch(kernel, &config, NULL, 2), CUBIN_INVALID, "`arguments` is null");
  CHECK_FAILS(cubin_kernel_launch(kernel, &config, missing, 2), CUBIN_INVALID, "argument 1 is null");
  cubin_kernel_destroy(kernel);

  CHECK_OK(cubin_module_load_file(ptx_file, &module));
  CHECK_FAILS(cubin_module_find_kernel(module, "absent", &kernel), CUBIN_INVALID, "ops::f(float*)");
  CHECK(kernel == NULL && cubin_last_cuda_error() == 500);
  cubin_module_destroy(module);
  CHECK_FAILS(cubin_module_load("junk", 4, &module), CUBIN_INVALID, "not a cubin");
  CHECK(module == NULL && cubin_last_cuda_error() == 0);
  cubin_module_destroy(NULL);

  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, fail_in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(strstr(cubin_last_error(), "not a cubin"));
}

int main(int count, char** words) {
  const struct {
    const char* name;
    void (*run)(void);
  } tests[] = {
      {"launching", test_launching}, {"queries", test_queries}, {"compiling", test_compiling}, {"errors", test_errors}};
  for (size_t index = 0; count == 3 && index < sizeof tests / sizeof tests[0]; ++index) {
    if (strcmp(words[1], tests[index].name) != 0) continue;
    ptx_file = words[2];
    tests[index].run();
    return 0;
  }
  return 2;
}
