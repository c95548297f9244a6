# Linux, with the GNU linker or one that takes its options. Each system's file here defines the same things:
#
#   TYCHO_SYSTEM_LIBRARIES     what every product links
#   TYCHO_LAYER_DEFINITIONS    what has the C library declare no more than the layers may use
#   TYCHO_STAND_IN_PROPERTIES  the name and version of the library that stands in for the usual Lua
#   TYCHO_SYSTEM_HAS_JIT       whether the native-code tier runs there
#   TYCHO_CAN_MERGE_OBJECTS    whether libtycho.a can be made of one object, which hides its internal names
#   TYCHO_ARCHIVE_SCRIPT       if not, maybe a script that hides them in another way
#   tycho_export_api           has a product export the public functions, and no others
#   tycho_link_shared_library  what else a shared library needs
#   tycho_drop_unused_code
include(CheckLinkerFlag)

set(TYCHO_SYSTEM_LIBRARIES m pthread ${CMAKE_DL_LIBS})
set(TYCHO_LAYER_DEFINITIONS _XOPEN_SOURCE=700)
set(TYCHO_STAND_IN_PROPERTIES OUTPUT_NAME lua5.4 SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/compat")
set(TYCHO_SYSTEM_HAS_JIT ON)

check_linker_flag(C LINKER:--force-group-allocation TYCHO_LINKER_MERGES_GROUPS)
if(TYCHO_LINKER_MERGES_GROUPS AND CMAKE_OBJCOPY AND NOT CMAKE_C_COMPILER_TARGET)
    set(TYCHO_CAN_MERGE_OBJECTS ON)
    set(TYCHO_MERGE_SCRIPT "${PROJECT_SOURCE_DIR}/cmake/own_code.ld")
    set(TYCHO_MERGE_OPTIONS -Wl,--force-group-allocation -T "${TYCHO_MERGE_SCRIPT}")
    set(TYCHO_LOCALIZE_OPTIONS --localize-hidden)
endif()

# A sanitizer's runtime may be linked into the command, and has to export its own symbols from there.
if(NOT TYCHO_SANITIZE)
    set(TYCHO_HIDE_THE_REST "local: *;")
endif()
set(TYCHO_EXPORTS "${PROJECT_BINARY_DIR}/exports.map")
configure_file(cmake/exports.map.in "${TYCHO_EXPORTS}" @ONLY)

function(tycho_export_api target)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${TYCHO_EXPORTS}")
    # Tells native stacks that all of this file's code is Tycho's. For libtycho.a, see own_code.ld.
    target_link_options(${target} PRIVATE LINKER:--defsym=tycho_fills_module=lua_newstate)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${TYCHO_EXPORTS}")
endfunction()

function(tycho_link_shared_library target)
    # Hosts dlclose their Lua plug-ins while our threads and exit handlers still need the code.
    target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
endfunction()

function(tycho_drop_unused_code target)
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
endfunction()
