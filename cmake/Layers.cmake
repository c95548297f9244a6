# Compiles each layer once, as position-independent objects that every product and unit test links.
#
# Defines:
#   TYCHO_OBJECTS    the objects that all products share
#   TYCHO_LIBRARIES  the system libraries those objects need
#   TYCHO_PRIVATE_LIBRARIES  the targets that those objects open when a server starts
#   tycho_internal   include paths and definitions, for code that uses Tycho's internal headers

set(TYCHO_PUBLIC_INCLUDE_DIRS "${PROJECT_SOURCE_DIR}/vm/include")
if(TYCHO_PROFILER)
    list(APPEND TYCHO_PUBLIC_INCLUDE_DIRS "${PROJECT_SOURCE_DIR}/profiler/include")
endif()
set(TYCHO_OBJECTS "")
set(TYCHO_PRIVATE_LIBRARIES "")
set(TYCHO_LIBRARIES ${TYCHO_SYSTEM_LIBRARIES})

# The stand-in and the private libraries are installed where the dynamic linker never looks.
set(TYCHO_OWN_LIBDIR "${CMAKE_INSTALL_LIBDIR}/tycho")
file(RELATIVE_PATH TYCHO_OWN_LIBDIR_FROM_COMMAND "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/tycho")

add_library(tycho_internal INTERFACE)
target_include_directories(tycho_internal INTERFACE "${PROJECT_SOURCE_DIR}" ${TYCHO_PUBLIC_INCLUDE_DIRS})
target_compile_definitions(tycho_internal INTERFACE
    "$<$<BOOL:${CMAKE_LIBRARY_ARCHITECTURE}>:TYCHO_MULTIARCH=\"${CMAKE_LIBRARY_ARCHITECTURE}\">"
    $<$<BOOL:${TYCHO_STRESS}>:TYCHO_STRESS>
    $<$<BOOL:${LUA_USE_APICHECK}>:LUA_USE_APICHECK>
    $<$<BOOL:${TYCHO_CXX_EXCEPTIONS}>:TYCHO_CXX_EXCEPTIONS>)

# Compiles the given sources as part of Tycho.
function(tycho_add_objects target)
    add_library(${target} OBJECT ${ARGN})
    tycho_configure_target(${target} POSIX_ONLY)
    set_target_properties(${target} PROPERTIES UNITY_BUILD OFF
        POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
    target_compile_options(${target} PRIVATE ${TYCHO_CODE_FLAGS} $<$<BOOL:${TYCHO_FUZZ}>:-fsanitize=fuzzer-no-link>)
    target_link_libraries(${target} PRIVATE tycho_internal)
    # A host that names no build type still gets a fast VM.
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_C_FLAGS MATCHES "-O")
        target_compile_options(${target} PRIVATE -O2 -DNDEBUG)
    endif()
endfunction()

macro(tycho_add_layer target)
    tycho_add_objects(${target} ${ARGN})
    list(APPEND TYCHO_OBJECTS $<TARGET_OBJECTS:${target}>)
endmacro()

tycho_find_sources(base_sources base)
list(FILTER base_sources EXCLUDE REGEX "/private_library\\.c$") # which Servers.cmake adds, with its folders
tycho_add_layer(tycho_base ${base_sources})

tycho_find_sources(vm_sources vm)
# ThreadSanitizer holds a signal back until code that it has compiled runs, which a loop in machine code never does.
if(TYCHO_JIT AND TYCHO_SYSTEM_HAS_JIT AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$"
   AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND NOT TYCHO_SANITIZE MATCHES "thread")
    list(REMOVE_ITEM vm_sources vm/jit/absent.c)
else()
    list(FILTER vm_sources EXCLUDE REGEX "^vm/jit/")
    list(APPEND vm_sources vm/jit/absent.c)
endif()
if(TYCHO_CXX_EXCEPTIONS)
    list(TRANSFORM vm_sources REPLACE "/throw\\.c$" "/throw_cxx.cpp")
    list(APPEND TYCHO_LIBRARIES ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    # A C compiler adds these itself, and picks others for a static link.
    list(REMOVE_ITEM TYCHO_LIBRARIES ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
endif()
tycho_add_layer(tycho_vm ${vm_sources})
target_compile_options(tycho_vm PRIVATE ${TYCHO_VM_FLAGS})
set_source_files_properties(vm/interpreter/interpreter.c PROPERTIES COMPILE_OPTIONS "${TYCHO_INTERPRETER_FLAGS}")

if(NOT TYCHO_PROFILER)
    tycho_find_sources(exec_usage_source session)
    list(FILTER exec_usage_source INCLUDE REGEX "/exec_usage\\.c$")
    tycho_add_layer(tycho_exec_usage ${exec_usage_source})
    return()
endif()

target_compile_definitions(tycho_internal INTERFACE TYCHO_HAVE_PROFILER)
tycho_find_sources(profiler_sources profiler)
tycho_add_layer(tycho_profiler ${profiler_sources})
list(FILTER profiler_sources INCLUDE REGEX "^profiler/malloc/(.*/)?hooks\\.c$")
set_property(SOURCE ${profiler_sources} PROPERTY COMPILE_OPTIONS ${TYCHO_MALLOC_HOOK_FLAGS})

if(TYCHO_INSPECTOR)
    include("${CMAKE_CURRENT_LIST_DIR}/Servers.cmake")
endif()

tycho_find_sources(session_sources session)
tycho_add_layer(tycho_session ${session_sources})
