# Each module uses only those above it.

cubin_add_module(support
  SOURCES bytes.cpp depfile.cpp descriptor.cpp format.cpp glob.cpp input_file.cpp interruption.cpp isolation.cpp
          output_file.cpp parallel.cpp shared_library.cpp
  LINKS Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(cubin_support PUBLIC fmt::fmt-header-only)

cubin_add_module(numeric
  SOURCES integer.cpp layout.cpp number.cpp type_names.cpp
  USES support)

cubin_add_module(container
  SOURCES amd_target.cpp architecture.cpp archive.cpp cubin_file.cpp elf_file.cpp fatbin.cpp stored_image.cpp
  USES support)

cubin_add_module(ptx
  SOURCES body.cpp body_summary.cpp constants.cpp declarations.cpp lexer.cpp parser.cpp syntax.cpp
  USES support)

cubin_add_module(launcher
  SOURCES context.cpp driver.cpp driver_backend.cpp image_check.cpp kernel.cpp kernel_hints.cpp kernel_names.cpp
          kernel_on_device.cpp kernel_state.cpp library.cpp module.cpp
  USES container ptx
  LINKS cubin_cuda_headers)

cubin_add_module(compiler
  SOURCES amd_headers.cpp cache.cpp compiler.cpp encoding.cpp fingerprint.cpp hip_headers.cpp hiprtc_library.cpp
          hiprtc_program.cpp hiprtc_source.cpp include_scanner.cpp nvcc_flags.cpp nvrtc_library.cpp nvrtc_program.cpp
          options.cpp standard_headers.cpp
  USES container
  LINKS cubin_cuda_headers cubin_xxhash_headers)
target_compile_definitions(cubin_compiler PRIVATE
  CUBIN_TOOLKIT_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}" CUBIN_VERSION="${PROJECT_VERSION}")

cubin_add_module(diagnostic
  SOURCES suggestion.cpp
  USES support
  LINKS cubin_llvm)

cubin_add_module(image
  SOURCES bundle.cpp code_object.cpp compression.cpp cubin_contents.cpp demangled_size.cpp host_file.cpp image.cpp
          kernel_search.cpp nv_info.cpp ptx_contents.cpp signature.cpp
  USES container numeric ptx
  LINKS cubin_llvm cubin_lz4 cubin_zlib cubin_zstd)

cubin_add_module(embed
  SOURCES bin2c_writer.cpp blob.cpp elf_object.cpp literals.cpp object_writer.cpp placement.cpp source_writer.cpp
          target.cpp
  USES container
  LINKS cubin_llvm_headers)
target_compile_definitions(cubin_embed PRIVATE CUBIN_HOST_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")

cubin_add_module(emulator
  SOURCES access.cpp block.cpp builder.cpp decoder.cpp grid.cpp linker.cpp memory.cpp module.cpp program.cpp
          race_detector.cpp stacks.cpp statement_order.cpp texture.cpp transaction.cpp warp.cpp
          instructions/async.cpp instructions/atomic.cpp instructions/bits.cpp instructions/collective.cpp
          instructions/comparison.cpp instructions/control.cpp instructions/conversion.cpp instructions/floating.cpp
          instructions/half.cpp instructions/instructions.cpp instructions/integer.cpp instructions/lanewise.cpp
          instructions/load_store.cpp instructions/matrix.cpp instructions/move.cpp
          instructions/special_registers.cpp instructions/system_calls.cpp instructions/texture_fetch.cpp
  USES image)
# Nothing reads errno or the exception flags after arithmetic, and keeping them right would stop loops from vectorising.
target_compile_options(cubin_emulator PRIVATE -fno-math-errno -fno-trapping-math -funroll-loops)

cubin_add_module(expr
  SOURCES batch_evaluator.cpp binder.cpp evaluator.cpp formula.cpp lexer.cpp operations.cpp parser.cpp
  USES diagnostic numeric)
# Only the pragma, and no OpenMP runtime. A loop that it cannot vectorise is no fault.
target_compile_options(cubin_expr PRIVATE -fopenmp-simd -funroll-loops $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

cubin_add_module(data
  SOURCES array_file.cpp compare.cpp fill.cpp npy.cpp pattern.cpp safetensors.cpp source.cpp
  USES expr
  LINKS nlohmann_json::nlohmann_json)

cubin_add_module(spec
  SOURCES cases.cpp fields.cpp json.cpp json_advice.cpp read_argument.cpp read_buffer.cpp read_launch.cpp
          read_module.cpp read_spec.cpp strict_text.cpp triton.cpp
  USES expr
  LINKS cubin_llvm nlohmann_json::nlohmann_json)

cubin_add_module(toolchain
  SOURCES cuda_source.cpp database.cpp header_dependencies.cpp nvcc.cpp nvcc_command.cpp nvcc_installation.cpp
          nvcc_source.cpp option_files.cpp result_cache.cpp triton_source.cpp workspace.cpp
  USES compiler spec
  LINKS cubin_llvm cubin_xxhash_headers nlohmann_json::nlohmann_json)
target_compile_definitions(cubin_toolchain PRIVATE
  CUBIN_TOOLKIT_PROGRAM_DIR="${CUDAToolkit_BIN_DIR}" CUBIN_VERSION="${PROJECT_VERSION}")

# The Python that drives Triton travels in the program.
set(script_directory ${CMAKE_CURRENT_SOURCE_DIR}/toolchain/triton)
file(GLOB_RECURSE script_names CONFIGURE_DEPENDS RELATIVE ${script_directory} ${script_directory}/*.py)
set(scripts "")
foreach(name IN LISTS script_names)
  file(READ ${script_directory}/${name} text)
  string(APPEND scripts "Script{\"${name}\", R\"script(${text})script\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script_directory}/${name})
endforeach()
configure_file(toolchain/triton_scripts.cpp.in triton_scripts.cpp @ONLY)
target_sources(cubin_toolchain PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/triton_scripts.cpp)

cubin_add_module(device
  SOURCES cpu/cpu_device.cpp cuda/cuda_device.cpp cuda/cuda_stopwatch.cpp cuda/tensor_map.cpp cuda/texture.cpp
          hip/hip_device.cpp hip/hip_stopwatch.cpp hip/runtime.cpp memory_pool.cpp properties.cpp selection.cpp
          transfer.cpp
  USES emulator launcher
  LINKS cubin_cuda_headers)

cubin_add_module(plan
  SOURCES arguments.cpp buffers.cpp data_files.cpp launch_config.cpp loaded_module.cpp module.cpp module_cache.cpp
          packing.cpp planner.cpp scope.cpp source_request.cpp tensor_map.cpp texture.cpp triton_descriptor.cpp
          triton_launch.cpp triton_modules.cpp variables.cpp
  USES data device toolchain)

# The headers that generated kernels build on become one string, in the order in which they include each other.
set(prelude "")
foreach(header numeric/portable.hpp numeric/element_type.hpp numeric/rounding.hpp numeric/random.hpp numeric/poison.hpp
               numeric/tolerance.hpp numeric/double_double.hpp numeric/elementary.hpp numeric/summation.hpp
               data/element_set.hpp data/survey.hpp offload/jobs.hpp offload/arithmetic.cuh offload/evaluation.cuh
               offload/passes.cuh)
  file(READ ${header} text)
  string(REGEX REPLACE "#pragma once|#include \"[^\n]*" "" text "${text}")
  string(APPEND prelude "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
endforeach()
configure_file(offload/prelude.cpp.in prelude.cpp @ONLY)

cubin_add_module(offload
  SOURCES cost.cpp device_data.cpp kernels.cpp making.cpp program.cpp translator.cpp
  USES plan)
target_sources(cubin_offload PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp)

cubin_add_module(runner
  SOURCES bound_arguments.cpp case_runner.cpp contestant.cpp explain.cpp host_data.cpp host_evidence.cpp
          kernel_output.cpp leftovers.cpp message.cpp plan_runner.cpp result.cpp samples.cpp supervisor.cpp timer.cpp
          trial.cpp verdict.cpp workbench.cpp worker.cpp
  USES offload)

cubin_add_module(report
  SOURCES baseline.cpp console_reporter.cpp inventory_json.cpp inventory_text.cpp json_reporter.cpp json_text.cpp
          junit_reporter.cpp progress.cpp table.cpp terminal.cpp timing_table.cpp
  USES runner
  LINKS cubin_llvm nlohmann_json::nlohmann_json)

cubin_add_module(starter
  SOURCES declaration.cpp roles.cpp starter_spec.cpp
  USES report)

# What applications link.
cubin_add_public_library(launcher MODULES launcher container ptx support SHARED_SOURCES launcher/old_symbols.cpp)
cubin_add_public_library(compiler MODULES compiler container support)

if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  add_library(cubin_launcher_runtime OBJECT launcher/runtime_backend.cpp)
  cubin_configure_target(cubin_launcher_runtime)
  target_include_directories(cubin_launcher_runtime PRIVATE launcher/include support/include)
  target_link_libraries(cubin_launcher_runtime PRIVATE cubin_cuda_headers)

  cubin_add_public_library(launcher_runtime MODULES launcher_runtime)
  foreach(kind shared static)
    target_link_libraries(cubin_launcher_runtime_${kind} PUBLIC cubin_launcher_${kind})
    target_compile_definitions(cubin_launcher_runtime_${kind} INTERFACE CUBIN_LAUNCHER_RUNTIME)
  endforeach()
  # The shared library has a runtime of its own, as NVIDIA's libraries do. The static one uses the program's.
  target_link_libraries(cubin_launcher_runtime_shared PRIVATE CUDA::cudart_static)
  target_link_libraries(cubin_launcher_runtime_static PRIVATE CUDA::cudart_static)
else()
  message(STATUS "cubin::launcher_runtime is not built: it needs CUDA 12.8 or later")
endif()
