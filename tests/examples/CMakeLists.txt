# Builds the example host as a user would, on the public headers and library alone, and runs it.
if(NOT TARGET tycho_profiler)
    return()
endif()
add_executable(game_host "${PROJECT_SOURCE_DIR}/examples/game_host.c")
tycho_configure_target(game_host)
target_compile_options(game_host PRIVATE -g) # for the lines and the inlined functions of native profiles
target_link_libraries(game_host PRIVATE tycho_static m)
tycho_add_python_tests(examples "GAME_HOST=$<TARGET_FILE:game_host>")
