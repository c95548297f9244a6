# One body of tests for the C API, run three ways: on Tycho, on Debian's library, and compiled against Debian's headers
# and library but run on Tycho's, as an unmodified host is.
file(GLOB sources CONFIGURE_DEPENDS *.c)

function(tycho_add_api_suite target)
    add_executable(${target} ${sources})
    tycho_configure_target(${target})
    target_link_libraries(${target} PRIVATE ${ARGN} Criterion::Criterion m pthread ${CMAKE_DL_LIBS})
endfunction()

function(tycho_add_api_test name target labels)
    add_test(NAME api/${name} COMMAND ${target} --jobs 1)
    set_tests_properties(api/${name} PROPERTIES LABELS "api;${labels}" FAIL_REGULAR_EXPRESSION "allocator misuse")
endfunction()

tycho_add_api_suite(api_tycho tycho_compat)
target_compile_definitions(api_tycho PRIVATE $<$<BOOL:${LUA_USE_APICHECK}>:LUA_USE_APICHECK>)
tycho_add_api_test(tycho api_tycho "")

if(NOT TYCHO_SANITIZE)
    add_test(NAME api/exports COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check_exports.py"
        $<BOOL:${TYCHO_PROFILER}> $<TARGET_FILE:api_tycho>
        $<TARGET_FILE:tycho_compat> $<TARGET_FILE:tycho_shared> $<TARGET_FILE:tycho>)
    set_tests_properties(api/exports PROPERTIES LABELS api)

    find_path(TYCHO_PEER_INCLUDE_DIR lua5.4/lauxlib.h)
    find_library(TYCHO_PEER_LIBRARY lua5.4)
    if(TYCHO_PEER_INCLUDE_DIR AND TYCHO_PEER_LIBRARY)
        tycho_add_api_suite(api_peer "${TYCHO_PEER_LIBRARY}")
        target_include_directories(api_peer SYSTEM PRIVATE "${TYCHO_PEER_INCLUDE_DIR}/lua5.4")
        add_dependencies(api_peer tycho_compat)
        tycho_add_api_test(peer api_peer peers)
        tycho_add_api_test(swapped api_peer peers)
        set_tests_properties(api/swapped PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:tycho_compat>")
    endif()
endif()

if(TYCHO_CXX_EXCEPTIONS)
    add_executable(api_exceptions_host exceptions_host.cpp)
    tycho_configure_target(api_exceptions_host)
    target_link_libraries(api_exceptions_host PRIVATE tycho_static)
    add_test(NAME api/exceptions COMMAND api_exceptions_host)
    set_tests_properties(api/exceptions PROPERTIES LABELS api)
endif()
