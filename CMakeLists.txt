# Builds the tycho command, libtycho and the liblua5.4.so.0 stand-in. Sources and tests are found by glob, so adding
# a file adds it. A project that pulls this one in gets Tycho::tycho, without our warnings, tests or install rules.
cmake_minimum_required(VERSION 3.21)

# Packagers' CFLAGS and the cache still win over this default.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "C flags of a Release build")
    set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "C++ flags of a Release build")
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo, Debug or MinSizeRel")
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

project(Tycho VERSION 0.1.0 DESCRIPTION "An embeddable Lua 5.4 VM with a built-in profiler" LANGUAGES C)

option(TYCHO_PROFILER "Build the profilers; without them Tycho needs only libc" ON)
option(TYCHO_INSPECTOR "Build the pprof server if libuv is found, and the DevTools server if cJSON is too" ON)
option(TYCHO_LIBEDIT "Give the REPL line editing wherever libedit is installed" ON)
option(TYCHO_CXX_EXCEPTIONS "Raise Lua errors as C++ exceptions, so that a host's destructors run" OFF)
option(LUA_USE_APICHECK "Raise an error when a host or a module misuses the C API" OFF)
option(TYCHO_STRESS "Read stress modes from the environment variable TYCHO_STRESS" OFF)
option(TYCHO_WERROR "Treat warnings as errors" OFF)
option(TYCHO_TESTS "Build the tests (needs Criterion and Python)" OFF)
option(TYCHO_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(TYCHO_INSTALL "Generate install and package rules" ${PROJECT_IS_TOP_LEVEL})
set(TYCHO_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(TYCHO_CXX_EXCEPTIONS)
    enable_language(CXX)
endif()

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Layers.cmake)
include(cmake/Products.cmake)
if(TYCHO_INSTALL)
    include(cmake/Install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(bench)
endif()
if(TYCHO_TESTS OR TYCHO_FUZZ)
    enable_testing()
    add_subdirectory(tests)
endif()
