# Builds the example host as a user would, on the public headers and library alone, and runs it.
if(NOT TARGET tycho_profiler)
    return()
endif()
add_executable(game_host "${PROJECT_SOURCE_DIR}/examples/game_host.c")
tycho_configure_target(game_host)
target_link_libraries(game_host PRIVATE tycho_static)
add_test(NAME examples/game_host
    COMMAND game_host "${PROJECT_SOURCE_DIR}/examples/game.lua" "${CMAKE_CURRENT_BINARY_DIR}")
string(CONCAT findings
    "Hottest lines\n[^\n]*generate_terrain[^\n]*math.sin.*"
    "tag level\n *generate_terrain .*"
    "Frame 100: [^\n]*level 1\n[^\n]* update [^\n]*\n[^\n]*   autosave ")
set_tests_properties(examples/game_host PROPERTIES LABELS examples PASS_REGULAR_EXPRESSION "${findings}"
    FAIL_REGULAR_EXPRESSION "game_host: |Sanitizer")
