# Each test_NAME.py here talks to real servers, which listen on loopback ports that the system picks.
if(NOT TARGET tycho_cjson)
    return()
endif()
add_executable(inspector_host host.c)
add_executable(script_host script_host.c)
foreach(host IN ITEMS inspector_host script_host)
    tycho_configure_target(${host})
    target_link_libraries(${host} PRIVATE tycho_static pthread)
endforeach()

# The benchmarks' host with many states.
add_executable(server_host "${PROJECT_SOURCE_DIR}/bench/host/server.c")
tycho_configure_target(server_host)
target_link_libraries(server_host PRIVATE tycho_compat)

add_executable(plugin_host plugin_host.c)
tycho_configure_target(plugin_host)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})
add_library(plugin MODULE plugin.c)
target_link_libraries(plugin PRIVATE tycho_static)

add_library(own_copies MODULE own_copies.c)
target_include_directories(own_copies PRIVATE ${TYCHO_PUBLIC_INCLUDE_DIRS})
set_target_properties(plugin own_copies PROPERTIES PREFIX "")

tycho_add_python_tests(inspector "TYCHO_HOST=$<TARGET_FILE:inspector_host>" "TYCHO_SANITIZE=${TYCHO_SANITIZE}")
foreach(name IN ITEMS breakpoints churn clients console guest cpu_scrapes pprof recordings snapshots starting)
    set_property(TEST inspector/${name} APPEND PROPERTY LABELS threads)
endforeach()
set_property(TEST inspector/luv inspector/debugged_hosts APPEND PROPERTY LABELS peers)
