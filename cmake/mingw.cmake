# A toolchain file that builds for Windows on x86-64 with MinGW-w64: cmake -S . -B build --toolchain cmake/mingw.cmake
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

# Libraries built elsewhere, such as libuv, are found with -DCMAKE_FIND_ROOT_PATH=FOLDER.
list(APPEND CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# Hosts, modules and Lua share streams, errno and the locale only if they share a C runtime. Microsoft's compiler uses
# the Universal one, while some builds of MinGW, such as Debian's, default to msvcrt.dll.
option(TYCHO_UCRT "Use the Universal C Runtime, whatever the compiler's default" ON)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TYCHO_UCRT)
if(TYCHO_UCRT)
    set(CMAKE_C_FLAGS_INIT "\"-specs=${CMAKE_CURRENT_LIST_DIR}/systems/ucrt.specs\"")
    set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT}")
endif()
