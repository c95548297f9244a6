# The profiles stay in this folder of the build, where `.ci/run devtools` opens them.
if(NOT TYCHO_PROFILER)
    return()
endif()
foreach(library dkjson penlight)
    add_test(NAME libraries/${library}
        COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py" $<TARGET_FILE:tycho> ${library})
    set_tests_properties(libraries/${library} PROPERTIES LABELS "peers;nosan")
endforeach()
