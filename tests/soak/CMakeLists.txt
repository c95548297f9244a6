# A few seconds of the soak, so that it keeps working: once as it is, and once with a leak of each kind.
if(NOT TARGET tycho_cjson)
    return()
endif()
set(soak Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/soak.py" --seconds 4)
add_test(NAME soak/short COMMAND ${soak})
add_test(NAME soak/leaking COMMAND ${soak} --plant [[
    local thread = require("luv").new_thread(function() require("luv").sleep(1e6) end)
    leaked = { leaked, ("x"):rep(2 << 20), io.tmpfile(), thread }
]])
set_tests_properties(soak/leaking PROPERTIES
    PASS_REGULAR_EXPRESSION "FAIL: resident memory grew. the Lua heap grew. descriptors leaked. threads leaked")
set_tests_properties(soak/short soak/leaking PROPERTIES LABELS "peers;nosan"
    ENVIRONMENT "TYCHO=$<TARGET_FILE:tycho>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/inspector")
