cubin_add_module(runner
  SOURCES bound_arguments.cpp case_runner.cpp contestant.cpp explain.cpp host_data.cpp host_evidence.cpp
          kernel_output.cpp leftovers.cpp message.cpp plan_runner.cpp result.cpp samples.cpp supervisor.cpp timer.cpp
          trial.cpp verdict.cpp workbench.cpp worker.cpp
  USES device_data)
