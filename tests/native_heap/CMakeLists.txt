# Native heap recordings, in a host that links Tycho as any other does, and through the command and its servers.
if(NOT TARGET tycho_profiler)
    return()
endif()
add_executable(native_heap recordings.c)
tycho_configure_target(native_heap)
target_compile_options(native_heap PRIVATE -g -fno-builtin -fno-optimize-sibling-calls)
target_link_libraries(native_heap PRIVATE tycho_static Criterion::Criterion pthread)
add_test(NAME native_heap/recordings COMMAND native_heap --jobs 2)
set_tests_properties(native_heap/recordings PROPERTIES LABELS unit)

add_library(native_heap_blocks MODULE blocks.c)
tycho_configure_target(native_heap_blocks)
target_include_directories(native_heap_blocks PRIVATE "${PROJECT_SOURCE_DIR}/vm/include")
set_target_properties(native_heap_blocks PROPERTIES PREFIX "" OUTPUT_NAME blocks C_VISIBILITY_PRESET default)

tycho_add_python_tests(native_heap "BLOCKS_MODULE=$<TARGET_FILE:native_heap_blocks>" TYCHO_HAS_PROFILER=1
    "TYCHO_HAS_SERVER=$<TARGET_EXISTS:tycho_inspector>" "TYCHO_HOST=unused" "TYCHO_SANITIZE=${TYCHO_SANITIZE}"
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli:${PROJECT_SOURCE_DIR}/tests/inspector")
