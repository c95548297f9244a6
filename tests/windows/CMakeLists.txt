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

add_library(sample MODULE sample_module.c)
tycho_configure_target(sample)
target_link_libraries(sample PRIVATE Tycho::lua54)
set_target_properties(sample PROPERTIES PREFIX "")

add_library(closer MODULE closer_module.c)
tycho_configure_target(closer)
target_link_libraries(closer PRIVATE Tycho::lua54)
set_target_properties(closer PROPERTIES PREFIX "")
