# A host as its author would write it. It fetches Tycho from TYCHO_GIT_URL, or takes it from TYCHO_FOLDER, or else finds
# an installed one.
cmake_minimum_required(VERSION 3.21)
project(Host C)

# A game's settings, which apply to whatever it pulls in.
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_UNITY_BUILD ON)
add_compile_options(-pedantic -Wconversion -Werror -ffast-math)

if(TYCHO_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(Tycho GIT_REPOSITORY "${TYCHO_GIT_URL}" GIT_TAG "${TYCHO_GIT_TAG}")
    FetchContent_MakeAvailable(Tycho)
elseif(TYCHO_FOLDER)
    add_subdirectory("${TYCHO_FOLDER}" tycho)
else()
    find_package(Tycho 0.1 REQUIRED)
    add_executable(shared_host host.c)
    target_link_libraries(shared_host PRIVATE Tycho::shared)
endif()

add_executable(host host.c)
target_link_libraries(host PRIVATE Tycho::tycho)
set_target_properties(host PROPERTIES ENABLE_EXPORTS ON)
