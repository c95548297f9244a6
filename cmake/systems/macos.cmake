# macOS, with Apple's linker or zig's. linux.cmake says what these mean.
set(TYCHO_SYSTEM_LIBRARIES "") # libSystem is all of them
set(TYCHO_LAYER_DEFINITIONS _DARWIN_C_SOURCE)
set(TYCHO_SYSTEM_HAS_JIT OFF)

# The name and the version of Homebrew's Lua, which dyld checks.
set(TYCHO_STAND_IN_PROPERTIES OUTPUT_NAME lua SOVERSION 5.4 MACHO_CURRENT_VERSION 5.4.8
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/compat")

# CMake learns of -rpath only on a Mac. zig's linker makes no bundles, but dlopen takes a library just as well.
if(TYCHO_ZIG)
    set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG "-Wl,-rpath,")
    set(CMAKE_SHARED_MODULE_CREATE_C_FLAGS -shared)
endif()

# Apple's linker makes hidden symbols local as it merges.
if(CMAKE_HOST_APPLE)
    set(TYCHO_CAN_MERGE_OBJECTS ON)
    set(TYCHO_MERGE_OPTIONS "")
    foreach(processor IN LISTS CMAKE_OSX_ARCHITECTURES)
        list(APPEND TYCHO_MERGE_OPTIONS -arch ${processor})
    endforeach()
    if(CMAKE_OSX_DEPLOYMENT_TARGET)
        list(APPEND TYCHO_MERGE_OPTIONS -mmacosx-version-min=${CMAKE_OSX_DEPLOYMENT_TARGET})
    endif()
endif()

# A program, like a library, exports all that is not hidden. This keeps that so if a packager strips unused code.
function(tycho_export_api target)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
        target_link_options(${target} PRIVATE -rdynamic)
    endif()
endfunction()

# A library's calls to itself are direct already, and dyld never unloads one that has thread-local variables.
function(tycho_link_shared_library target)
endfunction()

function(tycho_drop_unused_code target)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
endfunction()
