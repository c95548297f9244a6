# Quick batches. `--count 100000` makes long ones.
add_test(NAME differential/quick COMMAND Python3::Interpreter run --lua "'$<TARGET_FILE:tycho>'" --count 3000
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME differential/histories
    COMMAND Python3::Interpreter run_histories --lua "'$<TARGET_FILE:tycho>'" --count 5000
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME differential/luac
    COMMAND Python3::Interpreter run --luac --lua "'$<TARGET_FILE:tycho>'" --first 5001 --count 400
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
if(TYCHO_PROFILER)
    add_test(NAME differential/luac_hot
        COMMAND Python3::Interpreter run --luac --kind hot --lua "'$<TARGET_FILE:tycho>' --jit-threshold=2" --count 150
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    add_test(NAME differential/hot
        COMMAND Python3::Interpreter run --kind hot --lua "'$<TARGET_FILE:tycho>' --jit-threshold=2" --count 1500
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    add_test(NAME differential/coverage COMMAND Python3::Interpreter run_coverage --lua "$<TARGET_FILE:tycho>"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(differential/hot differential/luac_hot differential/coverage
        PROPERTIES LABELS "differential;peers")
endif()
set_tests_properties(differential/quick differential/histories differential/luac PROPERTIES LABELS "differential;peers")
