# One program for each C file here, with every allocation of Tycho's passing through refusals.c.
if(NOT TARGET tycho_profiler)
    return()
endif()

add_library(refusals OBJECT refusals.c)
tycho_configure_target(refusals)
target_link_libraries(refusals PRIVATE tycho_internal)
target_link_options(refusals INTERFACE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=strdup,--wrap=pthread_create)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.c)
list(REMOVE_ITEM programs refusals.c)
list(TRANSFORM programs REPLACE "\\.c$" "")
foreach(name IN LISTS programs)
    if(name STREQUAL inspector AND NOT TARGET tycho_inspector)
        continue()
    endif()
    tycho_add_internal_executable(no_memory_${name} ${name}.c)
    target_link_libraries(no_memory_${name} PRIVATE refusals)
    add_test(NAME no_memory/${name} COMMAND no_memory_${name})
    # In a build with the stress modes, each object of a state is then a request of its own.
    set_tests_properties(no_memory/${name} PROPERTIES LABELS unit TIMEOUT 300 ENVIRONMENT TYCHO_STRESS=malloc)
endforeach()
