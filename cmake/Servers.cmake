# The servers. The code that calls libuv, and the code that calls cJSON, each go into a private library, which is linked
# with the system's package and opened when a server starts. See base/private_library.h.
find_path(TYCHO_LIBUV_INCLUDE_DIR uv.h)
find_library(TYCHO_LIBUV_LIBRARY uv)
find_path(TYCHO_CJSON_INCLUDE_DIR cjson/cJSON.h)
find_library(TYCHO_CJSON_LIBRARY cjson)
if(NOT TYCHO_LIBUV_INCLUDE_DIR OR NOT TYCHO_LIBUV_LIBRARY)
    message(STATUS "Tycho: building without --inspect and --pprof, which need libuv")
    return()
endif()

set(loop_library tycho-uv-${PROJECT_VERSION})
set(request_library tycho-cjson-${PROJECT_VERSION})

function(tycho_add_private_library target name folder include_folder library)
    tycho_find_sources(sources ${folder})
    tycho_add_objects(${target}_objects ${sources})
    target_include_directories(${target}_objects SYSTEM PRIVATE "${include_folder}")
    add_library(${target} MODULE $<TARGET_OBJECTS:${target}_objects>)
    tycho_configure_target(${target})
    target_link_libraries(${target} PRIVATE "${library}" ${ARGN})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C INSTALL_RPATH_USE_LINK_PATH ON)
    set(TYCHO_PRIVATE_LIBRARIES ${TYCHO_PRIVATE_LIBRARIES} ${target} PARENT_SCOPE)
endfunction()

if(WIN32)
    list(APPEND TYCHO_LIBRARIES ws2_32)
    # What libuv needs, in case it is a static library.
    set(libuv_needs ws2_32 psapi iphlpapi userenv dbghelp ole32)
endif()

tycho_find_sources(private_library_source base)
list(FILTER private_library_source INCLUDE REGEX "/private_library\\.c$")
tycho_find_sources(inspector_sources inspector)
list(FILTER inspector_sources EXCLUDE REGEX "/(libuv|cjson)/")
tycho_add_layer(tycho_inspector ${inspector_sources} ${private_library_source})
target_compile_definitions(tycho_internal INTERFACE TYCHO_HAVE_INSPECTOR)

tycho_add_private_library(tycho_uv ${loop_library} inspector/net/libuv
    "${TYCHO_LIBUV_INCLUDE_DIR}" "${TYCHO_LIBUV_LIBRARY}" ${libuv_needs})
if(TYCHO_CJSON_INCLUDE_DIR AND TYCHO_CJSON_LIBRARY)
    tycho_add_private_library(tycho_cjson ${request_library} inspector/devtools/cjson
        "${TYCHO_CJSON_INCLUDE_DIR}" "${TYCHO_CJSON_LIBRARY}")
    target_compile_definitions(tycho_internal INTERFACE TYCHO_HAVE_CJSON)
else()
    message(STATUS "Tycho: building without --inspect, which needs cJSON")
endif()
add_dependencies(tycho_inspector ${TYCHO_PRIVATE_LIBRARIES})

target_compile_definitions(tycho_inspector PRIVATE
    TYCHO_LOOP_LIBRARY="${CMAKE_SHARED_MODULE_PREFIX}${loop_library}${CMAKE_SHARED_MODULE_SUFFIX}"
    TYCHO_REQUEST_LIBRARY="${CMAKE_SHARED_MODULE_PREFIX}${request_library}${CMAKE_SHARED_MODULE_SUFFIX}")
set_property(SOURCE ${private_library_source} APPEND PROPERTY COMPILE_DEFINITIONS
    TYCHO_LIBRARY_FOLDER_FROM_COMMAND="${TYCHO_OWN_LIBDIR_FROM_COMMAND}"
    TYCHO_INSTALLED_LIBRARY_FOLDER="${CMAKE_INSTALL_FULL_LIBDIR}/tycho"
    TYCHO_BUILT_LIBRARY_FOLDER="$<TARGET_FILE_DIR:tycho_uv>")
