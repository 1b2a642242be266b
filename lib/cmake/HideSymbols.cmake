# A script that merges OBJECTS into the object OUTPUT, in which every symbol that they define is hidden.
#
# The objects are compiled once, for the shared library, so its interface is visible in them. So are the standard
# library's templates, whatever the flags. A linker gives a symbol the narrowest visibility that any of its inputs
# declares, and that is used here.
execute_process(COMMAND ${NM} --extern-only --defined-only --portability ${OBJECTS}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n[A-Za-z0-9_.$]+ [A-Za-z] " symbols "\n${listing}")
list(TRANSFORM symbols REPLACE "\n([^ ]+) . " "asm(\".hidden \\1\")")
file(WRITE ${OUTPUT}.cpp "${symbols};\n")
separate_arguments(FLAGS NATIVE_COMMAND "${FLAGS}")
execute_process(COMMAND ${CXX} ${FLAGS} -fno-sanitize=all -fPIC -r -nostdlib ${OUTPUT}.cpp ${OBJECTS} -o ${OUTPUT}
  COMMAND_ERROR_IS_FATAL ANY)
