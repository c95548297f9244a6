# Windows, with MinGW-w64. linux.cmake says what these mean.
include(CheckSymbolExists)

if(MSVC)
    message(FATAL_ERROR "Tycho is built with MinGW-w64. Programs from Microsoft's compiler can then use its DLLs.")
endif()

set(TYCHO_SYSTEM_LIBRARIES advapi32 ws2_32)
# A host of libtycho.a needs the runtime that it was compiled for, which may not be the default of the host's compiler.
check_symbol_exists(_UCRT stdio.h TYCHO_USES_UCRT)
if(TYCHO_USES_UCRT)
    list(APPEND TYCHO_SYSTEM_LIBRARIES ucrt)
endif()

set(TYCHO_LAYER_DEFINITIONS _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX)
# By default each reference to another file's variable goes through a pointer, in case that is in a DLL.
# The functions that machine code calls keep to Unix's convention, but may not use the stack below its pointer.
# The stack is always aligned, and gcc 12 can crash at -O1 over code that would realign it.
set(TYCHO_SYSTEM_CODE_FLAGS -mcmodel=small -mno-red-zone -mno-stackrealign)
set(TYCHO_STAND_IN_PROPERTIES OUTPUT_NAME lua54 EXPORT_NAME lua54)
set(TYCHO_SYSTEM_HAS_JIT ON)

# A module names the DLL that it takes Lua from, so the command's Lua has to be that one.
set(TYCHO_COMMAND_IS_IN_STAND_IN ON)

set(TYCHO_ARCHIVE_SCRIPT "${CMAKE_CURRENT_LIST_DIR}/prefix_names.cmake")

# Writes NAME.def, from which the linker makes a DLL's exports, and Microsoft's lib.exe an import library.
function(tycho_write_exports name)
    set(folders ${TYCHO_PUBLIC_INCLUDE_DIRS})
    list(TRANSFORM folders APPEND /*.h)
    file(GLOB headers ${folders})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
    set(symbols "lua_ident DATA" ${ARGN})
    foreach(header IN LISTS headers)
        file(READ "${header}" text)
        string(REGEX MATCHALL "\n(LUA|LUALIB|LUAMOD|TYCHO)_API[^;]*\\)" declarations "${text}")
        list(TRANSFORM declarations REPLACE "^.*[ *(\n]((lua|Tycho)[A-Za-z_0-9]+)\\)?\\(.*$" "\\1")
        list(APPEND symbols ${declarations})
    endforeach()
    list(JOIN symbols "\n" symbols)
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/${name}.def" CONTENT "LIBRARY ${name}.dll\nEXPORTS\n${symbols}\n")
endfunction()

function(tycho_export_api target)
    if(target STREQUAL tycho_compat)
        tycho_write_exports(lua54 tycho_run_command)
        target_sources(${target} PRIVATE "${PROJECT_BINARY_DIR}/lua54.def")
    else()
        tycho_write_exports(tycho)
        target_sources(${target} PRIVATE "${PROJECT_BINARY_DIR}/tycho.def")
    endif()
endfunction()

function(tycho_link_shared_library target)
    set_target_properties(${target} PROPERTIES PREFIX "")
    target_compile_definitions(${target} INTERFACE LUA_BUILD_AS_DLL)
    # So that it needs none of the compiler's DLLs.
    target_link_options(${target} PRIVATE -static)
endfunction()

function(tycho_drop_unused_code target)
    target_link_options(${target} PRIVATE LINKER:--gc-sections -static)
endfunction()

# Installs the DLL's list of exports and, if LLVM's tool is there, an import library in Microsoft's form.
function(tycho_install_for_microsoft target name)
    set(stem "${PROJECT_BINARY_DIR}/${name}")
    install(FILES "${stem}.def" TYPE LIB)
    find_program(TYCHO_LLVM_DLLTOOL llvm-dlltool)
    if(TYCHO_LLVM_DLLTOOL)
        add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS "${stem}.lib"
            COMMAND "${TYCHO_LLVM_DLLTOOL}" -m i386:x86-64 -d "${stem}.def" -l "${stem}.lib" VERBATIM)
        install(FILES "${stem}.lib" TYPE LIB)
    endif()
endfunction()
