# A quick batch. `run --count 100000` is the long one.
add_test(NAME differential/quick COMMAND Python3::Interpreter run --lua "'$<TARGET_FILE:tycho>'" --count 3000
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(differential/quick PROPERTIES LABELS "differential;peers")
