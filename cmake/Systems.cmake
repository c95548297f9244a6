# What depends on the system that Tycho is built for. cmake/systems/ has a file for each.
#
# Defines:
#   TYCHO_SYSTEM        linux, macos or windows
#   tycho_find_sources  which picks that system's files
if(WIN32)
    set(TYCHO_SYSTEM windows)
    set(TYCHO_SYSTEM_KINDS windows absent)
elseif(APPLE)
    set(TYCHO_SYSTEM macos)
    set(TYCHO_SYSTEM_KINDS macos posix absent)
else()
    set(TYCHO_SYSTEM linux)
    set(TYCHO_SYSTEM_KINDS linux posix)
endif()

# Sets `output` to the C files in `folder` and below, without those of other systems. A file is for one kind of system
# if its name ends in _linux, _macos, _posix or _windows, or if it is in a folder of that name. The kind `absent` stands
# in for what only Linux has.
function(tycho_find_sources output folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/${folder}/*.c")
    set(other_kinds linux macos posix windows absent)
    list(REMOVE_ITEM other_kinds ${TYCHO_SYSTEM_KINDS})
    list(JOIN other_kinds "|" others)
    list(FILTER sources EXCLUDE REGEX "_(${others})\\.c$|/(${others})/")
    set(${output} ${sources} PARENT_SCOPE)
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/systems/${TYCHO_SYSTEM}.cmake")
