# Each test_NAME.py here talks to real servers, which listen on loopback ports that the system picks.
if(NOT TARGET tycho_inspector)
    return()
endif()
add_executable(inspector_host host.c)
tycho_configure_target(inspector_host)
target_link_libraries(inspector_host PRIVATE tycho_static pthread)

tycho_add_python_tests(inspector "TYCHO_HOST=$<TARGET_FILE:inspector_host>" "TYCHO_SANITIZE=${TYCHO_SANITIZE}")
set_property(TEST inspector/churn inspector/recordings inspector/starting APPEND PROPERTY LABELS threads)
