# Runs Tycho under a seccomp filter. The sanitizers make some of the filtered calls themselves.
if(TARGET tycho_profiler AND NOT TYCHO_SANITIZE)
    add_executable(seccomp_launcher launcher.c)
    tycho_configure_target(seccomp_launcher)
    tycho_add_python_tests(seccomp "TYCHO_LAUNCHER=$<TARGET_FILE:seccomp_launcher>"
        "TYCHO_HAS_SERVER=$<TARGET_EXISTS:tycho_inspector>")
endif()
