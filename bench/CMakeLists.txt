# Without a search path of its own, the host runs on the system's liblua5.4 unless LD_LIBRARY_PATH says otherwise.
add_executable(bench_host EXCLUDE_FROM_ALL host/host.c)
tycho_configure_target(bench_host)
target_link_libraries(bench_host PRIVATE tycho_compat ${CMAKE_DL_LIBS})
set_target_properties(bench_host PROPERTIES SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_executable(bench_server EXCLUDE_FROM_ALL host/server.c)
tycho_configure_target(bench_server)
target_link_libraries(bench_server PRIVATE tycho_compat)
set_target_properties(bench_server PROPERTIES SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

add_library(bench_native MODULE EXCLUDE_FROM_ALL host/native_module.c)
tycho_configure_target(bench_native)
target_include_directories(bench_native PRIVATE ${TYCHO_PUBLIC_INCLUDE_DIRS})
set_target_properties(bench_native PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(bench_host bench_native)

if(TYCHO_SYSTEM STREQUAL linux AND NOT vm/jit/absent.c IN_LIST vm_sources)
    tycho_product_objects(objects command)
    add_executable(bench_compile_pauses EXCLUDE_FROM_ALL host/compile_pauses.c $<TARGET_OBJECTS:tycho_command> ${objects})
    tycho_link_product(bench_compile_pauses)
    target_include_directories(bench_compile_pauses PRIVATE "${PROJECT_SOURCE_DIR}" ${TYCHO_PUBLIC_INCLUDE_DIRS})
    target_link_options(bench_compile_pauses PRIVATE
        LINKER:--wrap=life_get_ready,--wrap=life_is_due_to_discard,--wrap=compiler_run)
    set_target_properties(bench_compile_pauses PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
    add_dependencies(bench_host bench_compile_pauses)
endif()
