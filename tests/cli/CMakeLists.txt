# Each test_NAME.py here drives the command as a user or a terminal does.
add_executable(cli_host host.c)
tycho_configure_target(cli_host)
target_link_libraries(cli_host PRIVATE tycho_compat pthread)

tycho_add_python_tests(cli "TYCHO_HOST=$<TARGET_FILE:cli_host>" "TYCHO_HAS_PROFILER=$<BOOL:${TYCHO_PROFILER}>")
