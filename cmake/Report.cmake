# Builds tycho-report, which alone needs zlib. A project that pulls Tycho in, and does not install it, goes without.
#
# Defines:
#   tycho_report          the command
#   tycho_report_objects  all of it but main, for tests to link
if(NOT TYCHO_PROFILER OR NOT TYCHO_REPORT OR NOT (PROJECT_IS_TOP_LEVEL OR TYCHO_INSTALL))
    return()
endif()

# On Windows, which has no zlib of its own, the command must not need its DLL.
if(WIN32)
    find_library(ZLIB_LIBRARY NAMES libz.a libzlibstatic.a)
endif()
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
    message(STATUS "Tycho: zlib was not found, so tycho-report is not built")
    return()
endif()

tycho_find_sources(report_sources cli/report)
list(REMOVE_ITEM report_sources cli/report/main.c)
tycho_add_objects(tycho_report_objects ${report_sources})
target_link_libraries(tycho_report_objects PUBLIC ZLIB::ZLIB)

# The formats share their files with code that records, which the linker leaves out.
tycho_add_objects(tycho_report_main cli/report/main.c)
add_executable(tycho_report $<TARGET_OBJECTS:tycho_report_main> ${TYCHO_LIBRARY_OBJECTS})
tycho_configure_target(tycho_report)
target_link_libraries(tycho_report PRIVATE tycho_report_objects ${TYCHO_LIBRARIES})
tycho_drop_unused_code(tycho_report)
set_target_properties(tycho_report PROPERTIES OUTPUT_NAME tycho-report LINKER_LANGUAGE C)
