# Links the layers into the four products. They differ in one file from cli/entry/, which decides what happens when a
# state is created or closed.

# Sets `output` to the shared objects plus those of cli/entry/`entry`.c.
function(tycho_product_objects output entry)
    if(NOT TYCHO_PROFILER)
        set(entry bare)
    endif()
    if(NOT TARGET tycho_entry_${entry})
        tycho_add_objects(tycho_entry_${entry} cli/entry/${entry}.c)
    endif()
    set(${output} ${TYCHO_OBJECTS} $<TARGET_OBJECTS:tycho_entry_${entry}> PARENT_SCOPE)
endfunction()

function(tycho_link_product target)
    tycho_configure_target(${target})
    target_link_libraries(${target} PRIVATE ${TYCHO_LIBRARIES})
    tycho_export_api(${target})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
endfunction()

function(tycho_publish_headers target)
    target_include_directories(${target} INTERFACE
        "$<BUILD_INTERFACE:${TYCHO_PUBLIC_INCLUDE_DIRS}>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tycho>")
endfunction()

function(tycho_add_shared_library target entry)
    tycho_product_objects(objects ${entry})
    add_library(${target} SHARED ${objects})
    tycho_link_product(${target})
    tycho_publish_headers(${target})
    tycho_link_shared_library(${target})
endfunction()

tycho_add_shared_library(tycho_shared library)
set_target_properties(tycho_shared PROPERTIES
    OUTPUT_NAME tycho EXPORT_NAME shared VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
add_library(Tycho::shared ALIAS tycho_shared)

tycho_add_shared_library(tycho_compat stand_in)
set_target_properties(tycho_compat PROPERTIES ${TYCHO_STAND_IN_PROPERTIES})

tycho_product_objects(TYCHO_LIBRARY_OBJECTS library)
list(TRANSFORM TYCHO_LIBRARY_OBJECTS REPLACE "^.<TARGET_OBJECTS:(.*)>$" "\\1" OUTPUT_VARIABLE library_object_targets)

# Hidden symbols are still global inside an archive, where names such as table_create would clash with a host's own.
# Linking the objects into one first lets them all be made local.
if(TYCHO_CAN_MERGE_OBJECTS)
    set(merged "${PROJECT_BINARY_DIR}/tycho$<CONFIG>.o")
    set(localize "")
    if(TYCHO_LOCALIZE_OPTIONS)
        set(localize COMMAND ${CMAKE_OBJCOPY} ${TYCHO_LOCALIZE_OPTIONS} "${merged}")
    endif()
    add_custom_command(OUTPUT "${merged}"
        COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${TYCHO_MERGE_OPTIONS} ${TYCHO_LIBRARY_OBJECTS} -o "${merged}"
        ${localize}
        DEPENDS ${TYCHO_LIBRARY_OBJECTS} ${library_object_targets} ${TYCHO_MERGE_SCRIPT}
        COMMAND_EXPAND_LISTS VERBATIM)
    add_library(tycho_static STATIC "${merged}")
else()
    add_library(tycho_static STATIC ${TYCHO_LIBRARY_OBJECTS})
endif()
if(TYCHO_ARCHIVE_SCRIPT)
    add_custom_command(TARGET tycho_static POST_BUILD VERBATIM COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}"
        "-DOBJCOPY=${CMAKE_OBJCOPY}" "-DARCHIVE=$<TARGET_FILE:tycho_static>" -P "${TYCHO_ARCHIVE_SCRIPT}")
endif()
tycho_configure_target(tycho_static)
tycho_publish_headers(tycho_static)
target_link_libraries(tycho_static PRIVATE ${TYCHO_LIBRARIES})
set_target_properties(tycho_static PROPERTIES OUTPUT_NAME tycho EXPORT_NAME tycho LINKER_LANGUAGE C)
add_library(Tycho::tycho ALIAS tycho_static)

tycho_find_sources(command_sources cli/command)
if(TYCHO_COMMAND_IS_IN_STAND_IN)
    set(main cli/command/${TYCHO_SYSTEM}/main.c)
    list(REMOVE_ITEM command_sources ${main})
    tycho_add_objects(tycho_command ${command_sources} cli/entry/${TYCHO_SYSTEM}/run_command.c)
    target_sources(tycho_compat PRIVATE $<TARGET_OBJECTS:tycho_command>)
    add_executable(tycho ${main})
    tycho_configure_target(tycho)
    target_link_libraries(tycho PRIVATE tycho_compat)
    add_library(Tycho::lua54 ALIAS tycho_compat)
else()
    tycho_add_objects(tycho_command ${command_sources})
    tycho_product_objects(objects command)
    add_executable(tycho $<TARGET_OBJECTS:tycho_command> ${objects})
    tycho_link_product(tycho)
    # Compiled modules find the Lua API in the executable that loads them.
    set_target_properties(tycho PROPERTIES ENABLE_EXPORTS ON)
endif()

# The REPL opens libedit when it first prompts, and reads plain lines where there is none.
if(TYCHO_LIBEDIT)
    target_compile_definitions(tycho_command PRIVATE TYCHO_HAVE_LIBEDIT)
endif()

if(NOT PROJECT_IS_TOP_LEVEL AND NOT TYCHO_INSTALL)
    set_target_properties(tycho_shared tycho_compat tycho tycho_command PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
