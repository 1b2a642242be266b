cubin_add_module(check
  SOURCES bound_arguments.cpp check_plan.cpp counterexample.cpp data_owner.cpp dry_run.cpp execution.cpp explain.cpp
    loose_tolerance.cpp plan_run.cpp tolerance_advice.cpp variation_runner.cpp verdict.cpp
  USES device_data result)
