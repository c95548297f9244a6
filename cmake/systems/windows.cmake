# Windows, with MinGW-w64. linux.cmake says what these mean.
set(TYCHO_SYSTEM_LIBRARIES "")
set(TYCHO_LAYER_DEFINITIONS _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX __USE_MINGW_ANSI_STDIO=1)
set(TYCHO_STAND_IN_PROPERTIES OUTPUT_NAME lua54 PREFIX "")
set(TYCHO_SYSTEM_HAS_JIT OFF)

function(tycho_export_api target)
endfunction()

function(tycho_link_shared_library target)
endfunction()

function(tycho_drop_unused_code target)
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
endfunction()
