# How Tycho's own code is compiled. Everything here is private to our targets and never reaches a host's.
include(CheckCCompilerFlag)

# Sets `output` to those of the given flags that the C compiler accepts without a complaint.
function(tycho_supported_flags output)
    set(CMAKE_REQUIRED_QUIET ON)
    set(supported "")
    foreach(flag IN LISTS ARGN)
        string(MAKE_C_IDENTIFIER "TYCHO_ACCEPTS${flag}" accepted)
        check_c_compiler_flag("-Werror ${flag}" ${accepted})
        if(${accepted})
            list(APPEND supported ${flag})
        endif()
    endforeach()
    set(${output} ${supported} PARENT_SCOPE)
endfunction()

set(TYCHO_WARNING_FLAGS -Wall -Wextra "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>")
if(TYCHO_WERROR)
    list(APPEND TYCHO_WARNING_FLAGS -Werror)
elseif(NOT PROJECT_IS_TOP_LEVEL)
    # A host's own flags reach us too, and its -pedantic -Werror would refuse the interpreter's computed gotos.
    set(TYCHO_WARNING_FLAGS -w)
endif()

# Calls inside the shared libraries are direct, as they are in the command. The other two undo a host's or a packager's
# flags: -ffast-math would change what Lua computes, and -flto would keep libtycho.a from hiding its internal names.
tycho_supported_flags(TYCHO_CODE_FLAGS -fno-semantic-interposition -fno-plt -fno-fast-math -fno-lto
    ${TYCHO_SYSTEM_CODE_FLAGS})

# A value is written as a payload and a tag. A vectorized 16-byte copy that follows cannot be forwarded from those two
# stores, and stalls. Fused multiply-adds would make results differ between processors.
tycho_supported_flags(TYCHO_VM_FLAGS -fno-tree-slp-vectorize -fno-math-errno -ffp-contract=off)

# Every handler keeps its own indirect jump, so that the branch predictor learns which opcode follows which.
tycho_supported_flags(TYCHO_INTERPRETER_FLAGS
    -fno-gcse -fno-crossjumping -fno-tree-vectorize -fcf-protection=none -fno-stack-protector)

# The hooks of malloc find a thread's variable at each call. Descriptors make that cheap in a shared library, and unlike
# the initial-exec model they cannot make dlopen fail. std::bad_alloc passes through the hooks.
tycho_supported_flags(TYCHO_MALLOC_HOOK_FLAGS -mtls-dialect=gnu2 -fexceptions)

# Clang takes minutes over a function of this size with UBSan's checks in it. gcc does not.
if(CMAKE_C_COMPILER_ID MATCHES Clang AND TYCHO_SANITIZE MATCHES undefined)
    list(APPEND TYCHO_INTERPRETER_FLAGS -fno-sanitize=undefined)
endif()

if(TYCHO_FUZZ AND NOT CMAKE_C_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "TYCHO_FUZZ needs libFuzzer: configure with -DCMAKE_C_COMPILER=clang")
endif()

# Applies our language level, warnings and sanitizers to a target: a product, a test or a benchmark. With POSIX_ONLY,
# as for a layer, the C library declares none of its extensions, so only a system's own file that asks can use them.
function(tycho_configure_target target)
    set(c_library _GNU_SOURCE=)
    if(POSIX_ONLY IN_LIST ARGN)
        set(c_library ${TYCHO_LAYER_DEFINITIONS})
    endif()
    set_target_properties(${target} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS ON CXX_STANDARD 17)
    target_compile_options(${target} PRIVATE ${TYCHO_WARNING_FLAGS})
    target_compile_definitions(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${c_library}>")
    if(TYCHO_CXX_EXCEPTIONS)
        target_compile_options(${target} PRIVATE -fexceptions)
    endif()
    if(TYCHO_SANITIZE)
        target_compile_options(${target} PRIVATE
            -fsanitize=${TYCHO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
        target_compile_definitions(${target} PRIVATE TYCHO_SANITIZE)
        target_link_options(${target} PUBLIC -fsanitize=${TYCHO_SANITIZE})
    endif()
    if(TYCHO_SANITIZE OR TYCHO_STRESS OR TYCHO_FUZZ)
        target_compile_options(${target} PRIVATE -UNDEBUG)
    endif()
endfunction()
