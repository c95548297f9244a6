# What only an Arm processor can show. `.ci/run arm` builds these, and runs them under an emulator.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 OR NOT TARGET tycho_profiler)
    return()
endif()
add_executable(arm_tagged_host tagged_host.c)
tycho_configure_target(arm_tagged_host)
target_link_libraries(arm_tagged_host PRIVATE tycho_static Criterion::Criterion)
add_test(NAME arm/tagged_host COMMAND arm_tagged_host WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(arm/tagged_host PROPERTIES LABELS "unit;nosan")

add_library(arm_tagging_malloc MODULE tagging_malloc.c)
tycho_configure_target(arm_tagging_malloc)
target_compile_options(arm_tagging_malloc PRIVATE -fno-builtin)
set_target_properties(arm_tagging_malloc PROPERTIES PREFIX "" OUTPUT_NAME tagging_malloc)
