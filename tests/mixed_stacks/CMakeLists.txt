# Checks the order of C and Lua frames, in a host that is optimized and has no frame pointers.
if(NOT TARGET tycho_profiler)
    return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(mixed_stacks ${sources})
tycho_configure_target(mixed_stacks)
target_compile_options(mixed_stacks PRIVATE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls)
target_link_libraries(mixed_stacks PRIVATE tycho_static Criterion::Criterion pthread)

add_test(NAME mixed_stacks COMMAND mixed_stacks --jobs 2)
set_tests_properties(mixed_stacks PROPERTIES LABELS unit)
