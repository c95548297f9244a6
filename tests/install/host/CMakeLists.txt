# A host as its author would write it. Given TYCHO_GIT_URL it fetches Tycho; otherwise it finds an installed one.
cmake_minimum_required(VERSION 3.21)
project(Host C)
set(CMAKE_C_STANDARD 99)

if(TYCHO_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(Tycho GIT_REPOSITORY "${TYCHO_GIT_URL}" GIT_TAG "${TYCHO_GIT_TAG}")
    FetchContent_MakeAvailable(Tycho)
else()
    find_package(Tycho REQUIRED)
endif()

add_executable(host host.c)
target_link_libraries(host PRIVATE Tycho::tycho)
