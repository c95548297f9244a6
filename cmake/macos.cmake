# Cross-builds for macOS with zig, which carries that system's headers and a linker. A Mac needs no toolchain file.
#   cmake -S . -B build-macos --toolchain cmake/macos.cmake [-DTYCHO_MAC_PROCESSOR=x86_64]
set(TYCHO_MAC_PROCESSOR aarch64 CACHE STRING "aarch64 or x86_64")
find_program(TYCHO_ZIG zig REQUIRED)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TYCHO_MAC_PROCESSOR TYCHO_ZIG)

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 20.0.0) # macOS 11
set(CMAKE_SYSTEM_PROCESSOR ${TYCHO_MAC_PROCESSOR})
set(CMAKE_C_COMPILER "${TYCHO_ZIG}" cc -target ${TYCHO_MAC_PROCESSOR}-macos.11.0)
set(CMAKE_CXX_COMPILER "${TYCHO_ZIG}" c++ -target ${TYCHO_MAC_PROCESSOR}-macos.11.0)
set(CMAKE_C_ARCHIVE_CREATE "\"${TYCHO_ZIG}\" ar --format=darwin qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")

# There is no install_name_tool to change a file as it is installed.
set(CMAKE_INSTALL_NAME_TOOL false)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Libraries built elsewhere, such as zlib, are found with -DCMAKE_FIND_ROOT_PATH=FOLDER.
list(APPEND CMAKE_FIND_ROOT_PATH "${CMAKE_BINARY_DIR}/none") # an empty list would mean this machine's own
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
