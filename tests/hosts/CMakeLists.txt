# Debian's own binaries load the products here, so these cannot run in a sanitizer build.
foreach(group IN ITEMS Malloc Modules Tools Hosts)
    string(TOLOWER ${group} name)
    add_test(NAME hosts/${name} COMMAND Python3::Interpreter -B -m unittest test_hosts.${group}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(hosts/${name} PROPERTIES LABELS "hosts;peers;nosan"
        ENVIRONMENT "TYCHO=$<TARGET_FILE:tycho>;TYCHO_HAS_PROFILER=$<BOOL:${TYCHO_PROFILER}>")
endforeach()

if(TARGET tycho_profiler)
    add_test(NAME hosts/native COMMAND Python3::Interpreter -B -m unittest test_native
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(hosts/native PROPERTIES LABELS "hosts;peers;nosan" ENVIRONMENT "TYCHO=$<TARGET_FILE:tycho>")
endif()
