# Each test_NAME.py here talks to real servers, which listen on loopback ports that the system picks.
if(NOT TARGET tycho_inspector)
    return()
endif()
add_executable(inspector_host host.c)
tycho_configure_target(inspector_host)
target_link_libraries(inspector_host PRIVATE tycho_static pthread)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.py)
foreach(module IN LISTS modules)
    string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name "${module}")
    add_test(NAME inspector/${name} COMMAND Python3::Interpreter -B -m unittest ${module}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(inspector/${name} PROPERTIES LABELS inspector ENVIRONMENT
        "TYCHO=$<TARGET_FILE:tycho>;TYCHO_HOST=$<TARGET_FILE:inspector_host>;TYCHO_SANITIZE=${TYCHO_SANITIZE}")
endforeach()
set_property(TEST inspector/churn inspector/recordings inspector/starting APPEND PROPERTY LABELS threads)
