# Checks that the profilers do not change what their host does. The program uses only the public headers.
if(NOT TARGET tycho_profiler)
    return()
endif()
add_library(slow_plugin MODULE plugin/slow_plugin.c)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(profiler_in_host ${sources})
tycho_configure_target(profiler_in_host)
set_target_properties(profiler_in_host PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(profiler_in_host PRIVATE SLOW_PLUGIN="$<TARGET_FILE:slow_plugin>")
target_link_libraries(profiler_in_host PRIVATE tycho_static Criterion::Criterion pthread ${CMAKE_DL_LIBS})
target_link_options(profiler_in_host PRIVATE LINKER:--wrap=malloc,--wrap=strdup,--wrap=open)
add_dependencies(profiler_in_host slow_plugin)

add_test(NAME profiler_in_host COMMAND profiler_in_host --jobs 4)
# The leak checker would print on stderr, which these hosts stall or replace.
set_tests_properties(profiler_in_host PROPERTIES LABELS unit ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
