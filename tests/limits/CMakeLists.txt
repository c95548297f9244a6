# Tries each limit of docs/limits.md with little address space and a deadline: in the command, and on a host's thread
# that has a 1 MiB stack. The sanitizers need far more than either.
if(NOT TARGET tycho OR NOT TARGET tycho_profiler)
    return()
endif()
add_executable(limits_host host.c)
tycho_configure_target(limits_host)
target_link_libraries(limits_host PRIVATE tycho_static pthread)

function(add_limits_test name mebibytes)
    math(EXPR kibibytes "${mebibytes} * 1024")
    add_test(NAME limits/${name} COMMAND sh -c "ulimit -v ${kibibytes} && exec timeout 120 \"$@\"" sh ${ARGN}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(limits/${name} PROPERTIES LABELS "limits;nosan")
endfunction()

add_limits_test(values 1024 $<TARGET_FILE:tycho> values.lua)
add_limits_test(memory 128 $<TARGET_FILE:tycho> memory.lua)
add_limits_test(large 1536 $<TARGET_FILE:limits_host> large.lua)
add_limits_test(recursion 1024 $<TARGET_FILE:limits_host> recursion.lua)
add_limits_test(recursion_profiled 1024 $<TARGET_FILE:limits_host> recursion.lua
    "--cpu-prof --cpu-prof-name=deep.cpuprofile --heap-prof --heap-prof-name=deep.svg --heap-prof-interval=65536 \
    --diagnostic-dir=\"${CMAKE_CURRENT_BINARY_DIR}\"")
add_limits_test(descriptors 1024 sh -c "ulimit -n 256 && exec \"$0\" descriptors.lua" $<TARGET_FILE:tycho>)
