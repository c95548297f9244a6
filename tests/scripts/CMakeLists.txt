# Each script is one test. `run --help` explains the comments that hold its expectations.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.lua)
list(FILTER scripts EXCLUDE REGEX "(^|/)_[^/]*$")
foreach(script IN LISTS scripts)
    add_test(NAME scripts/${script} COMMAND Python3::Interpreter run --lua "'$<TARGET_FILE:tycho>'" ${script}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(scripts/${script} PROPERTIES LABELS scripts SKIP_RETURN_CODE 77)
endforeach()
