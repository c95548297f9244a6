# What the tests of the Windows build need beside the products. `run` builds these, and runs them under Wine.
if(NOT WIN32)
    return()
endif()

# They lie beside lua54.dll, where Windows looks first.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

function(tycho_add_windows_host name source library)
    add_executable(${name} "${source}")
    tycho_configure_target(${name})
    target_link_libraries(${name} PRIVATE ${library})
    # As Microsoft's linker gives.
    target_link_options(${name} PRIVATE LINKER:--stack=1048576)
endfunction()

file(GLOB hosts CONFIGURE_DEPENDS *_host.c)
foreach(source IN LISTS hosts)
    get_filename_component(name "${source}" NAME_WE)
    tycho_add_windows_host(${name} "${source}" Tycho::lua54)
endforeach()
tycho_add_windows_host(static_host plain_host.c Tycho::tycho)
tycho_add_windows_host(shared_host plain_host.c Tycho::shared)

function(tycho_add_windows_dll name kind source)
    add_library(${name} ${kind} "${source}")
    tycho_configure_target(${name})
    target_include_directories(${name} PRIVATE ${TYCHO_PUBLIC_INCLUDE_DIRS})
    target_link_libraries(${name} PRIVATE ${ARGN})
    set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()

tycho_add_windows_dll(sample MODULE sample_module.c Tycho::lua54)
tycho_add_windows_dll(closer MODULE closer_module.c Tycho::lua54)
tycho_add_windows_dll(other_lua SHARED other_lua.c)
tycho_add_windows_dll(stranger MODULE stranger_module.c other_lua)
