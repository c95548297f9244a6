# Each test_NAME.py here drives the command as a user or a terminal does.
add_executable(cli_host host.c)
tycho_configure_target(cli_host)
target_link_libraries(cli_host PRIVATE tycho_compat pthread)

set(variables "TYCHO_HOST=$<TARGET_FILE:cli_host>" "TYCHO_HAS_SERVER=$<TARGET_EXISTS:tycho_inspector>"
    "TYCHO_HAS_PROFILER=$<BOOL:${TYCHO_PROFILER}>")
if(TYCHO_SANITIZE MATCHES thread)
    # Some hosts start threads in a forked child, and some exit without closing their state, which joins its sampler.
    list(APPEND variables TYCHO_HAS_TSAN=1
        "TSAN_OPTIONS=die_after_fork=0 report_thread_leaks=0 halt_on_error=1 atexit_sleep_ms=0")
endif()
if(TYCHO_PROFILER)
    add_executable(cli_linked_host linked_host.c)
    tycho_configure_target(cli_linked_host)
    target_link_libraries(cli_linked_host PRIVATE tycho_shared pthread)
    list(APPEND variables "TYCHO_LINKED_HOST=$<TARGET_FILE:cli_linked_host>")
endif()
tycho_add_python_tests(cli ${variables})

# These send signals to a process that has Tycho's threads, so they also run under ThreadSanitizer.
foreach(name endings exec exits heap_profile heap_snapshot profiling repl termination)
    set_property(TEST cli/${name} APPEND PROPERTY LABELS threads)
endforeach()
