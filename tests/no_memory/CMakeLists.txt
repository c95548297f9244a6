# Programs in which every allocation of Tycho's passes through refusals.c.
if(NOT TARGET tycho_profiler)
    return()
endif()

add_library(refusals OBJECT refusals.c)
tycho_configure_target(refusals)
target_link_libraries(refusals PRIVATE tycho_internal)
target_link_options(refusals INTERFACE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=strdup,--wrap=pthread_create)

function(add_no_memory_test name)
    tycho_add_internal_executable(no_memory_${name} ${ARGN})
    target_link_libraries(no_memory_${name} PRIVATE refusals)
    add_test(NAME no_memory/${name} COMMAND no_memory_${name})
    # In a build with the stress modes, each object of a state is then a request of its own. Trials capture stderr.
    set_tests_properties(no_memory/${name} PROPERTIES LABELS unit TIMEOUT 300
        ENVIRONMENT "TYCHO_STRESS=malloc;ASAN_OPTIONS=log_path=stdout;UBSAN_OPTIONS=log_path=stdout")
endfunction()

file(GLOB profiler_trials CONFIGURE_DEPENDS profiler/*.c)
add_no_memory_test(profiler ${profiler_trials})
if(TARGET tycho_cjson)
    add_no_memory_test(inspector inspector/link.c inspector/trials.c)
    target_include_directories(no_memory_inspector SYSTEM PRIVATE "${TYCHO_CJSON_INCLUDE_DIR}")
    target_link_libraries(no_memory_inspector PRIVATE "${TYCHO_CJSON_LIBRARY}")
endif()
if(TARGET tycho_report_objects)
    add_no_memory_test(snapshot_report snapshot_report.c)
    target_link_libraries(no_memory_snapshot_report PRIVATE tycho_report_objects)
    add_no_memory_test(profile_report profile_report.c)
    target_link_libraries(no_memory_profile_report PRIVATE tycho_report_objects)
    target_compile_definitions(no_memory_profile_report PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
endif()
if(NOT TYCHO_SANITIZE)
    add_no_memory_test(bounds bounds.c)
endif()
