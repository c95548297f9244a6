# Each script is one test. `run --help` explains the comments that hold its expectations.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.lua)
list(FILTER scripts EXCLUDE REGEX "(^|/)_[^/]*$")
foreach(script IN LISTS scripts)
    set(lua "'$<TARGET_FILE:tycho>'")
    if(TYCHO_PROFILER AND script MATCHES "^jit/")
        string(APPEND lua " --jit-threshold=1000")
    endif()
    add_test(NAME scripts/${script} COMMAND Python3::Interpreter run --lua "${lua}" ${script}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(scripts/${script} PROPERTIES LABELS scripts SKIP_RETURN_CODE 77)
endforeach()
