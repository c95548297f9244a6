# Each test_NAME.py here drives the command as a user or a terminal does.
add_executable(cli_host host.c)
tycho_configure_target(cli_host)
target_link_libraries(cli_host PRIVATE tycho_compat pthread)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.py)
foreach(module IN LISTS modules)
    string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name "${module}")
    add_test(NAME cli/${name} COMMAND Python3::Interpreter -B -m unittest ${module}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(cli/${name} PROPERTIES LABELS cli
        ENVIRONMENT "TYCHO=$<TARGET_FILE:tycho>;TYCHO_HOST=$<TARGET_FILE:cli_host>;TYCHO_HAS_PROFILER=$<BOOL:${TYCHO_PROFILER}>")
endforeach()
