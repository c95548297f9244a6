# Checks the sampling of malloc in each kind of host and library.
if(NOT TARGET tycho_profiler)
    return()
endif()
enable_language(CXX)

# Nothing is optimized, so that each call in the source is made, and made from there.
function(add_malloc_module name source)
    add_library(malloc_${name} SHARED modules/${source})
    target_compile_options(malloc_${name} PRIVATE -O0 -fno-builtin)
    target_compile_definitions(malloc_${name} PRIVATE _GNU_SOURCE)
    target_include_directories(malloc_${name} PRIVATE ${TYCHO_PUBLIC_INCLUDE_DIRS})
    target_link_options(malloc_${name} PRIVATE ${ARGN})
    set_target_properties(malloc_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} CXX_STANDARD 17)
    add_dependencies(malloc_modules malloc_${name})
endfunction()

add_custom_target(malloc_modules)
add_malloc_module(c_lazy c_module.c LINKER:-z,lazy,--enable-new-dtags,-rpath,${CMAKE_CURRENT_BINARY_DIR}/inner)
add_malloc_module(c_twin c_module.c LINKER:-z,lazy)
add_malloc_module(c_now c_module.c LINKER:-z,now,-z,relro,--hash-style=sysv)
add_malloc_module(c_no_plt c_module.c LINKER:-z,relro)
target_compile_options(malloc_c_no_plt PRIVATE -fno-plt)
add_malloc_module(c_inner c_module.c)
set_target_properties(malloc_c_inner PROPERTIES LIBRARY_OUTPUT_DIRECTORY inner)
add_malloc_module(cxx_lazy cxx_module.cpp LINKER:-z,lazy)
target_compile_options(malloc_cxx_lazy PRIVATE -fsized-deallocation)
add_malloc_module(own_malloc own_malloc.c)
add_malloc_module(c_deep c_module.c LINKER:-z,lazy)
target_link_libraries(malloc_c_deep PRIVATE malloc_own_malloc)
add_malloc_module(variables variables.c)

# Tycho as it is in libtycho.a, where its code can be told from the host's, but with its internal names left visible.
set(merged "${CMAKE_CURRENT_BINARY_DIR}/tycho.o")
add_custom_command(OUTPUT "${merged}"
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--force-group-allocation -T "${PROJECT_SOURCE_DIR}/cmake/own_code.ld"
        ${TYCHO_LIBRARY_OBJECTS} -o "${merged}"
    DEPENDS tycho_static COMMAND_EXPAND_LISTS VERBATIM)
add_library(malloc_tycho STATIC "${merged}")
set_target_properties(malloc_tycho PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(malloc_tycho INTERFACE tycho_internal ${TYCHO_LIBRARIES})

function(add_malloc_host target tycho)
    add_executable(${target} ${ARGN})
    tycho_configure_target(${target})
    set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
    target_compile_options(${target} PRIVATE -fno-builtin)
    target_compile_definitions(${target} PRIVATE MODULE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
    target_link_libraries(${target} PRIVATE ${tycho} malloc_variables pthread ${CMAKE_DL_LIBS})
    add_dependencies(${target} malloc_modules)
endfunction()

function(add_malloc_test name labels variables)
    add_test(NAME native_malloc/${name} COMMAND ${ARGN})
    set_tests_properties(native_malloc/${name} PROPERTIES LABELS "${labels}" ENVIRONMENT "${variables}" TIMEOUT 300)
endfunction()

add_malloc_host(malloc_checks malloc_tycho sampler_checks.c)
add_malloc_test(plain "unit;threads" "" malloc_checks)
if(TYCHO_SANITIZE)
    if(CMAKE_C_COMPILER_ID STREQUAL Clang) # which links the checker's malloc into the program
        target_compile_definitions(malloc_checks PRIVATE HAS_CHECKERS_MALLOC)
    endif()
    return()
endif()

add_malloc_host(malloc_checks_fixed malloc_tycho sampler_checks.c)
target_compile_options(malloc_checks_fixed PRIVATE -fno-pie)
target_link_options(malloc_checks_fixed PRIVATE -no-pie)
add_malloc_test(fixed_address unit "" malloc_checks_fixed)

add_malloc_host(malloc_checks_own malloc_tycho sampler_checks.c modules/own_malloc.c)
target_compile_definitions(malloc_checks_own PRIVATE HAS_OWN_MALLOC)
add_malloc_test(own_malloc unit "" malloc_checks_own)

add_malloc_test(cxx_runtime unit LD_PRELOAD=libstdc++.so.6 malloc_checks _Znwm)
add_malloc_test(jemalloc peers LD_PRELOAD=libjemalloc.so.2 malloc_checks mallocx)
add_malloc_test(tcmalloc peers "LD_PRELOAD=libtcmalloc_minimal.so.4" malloc_checks tc_malloc)
add_malloc_test(asan peers "LD_PRELOAD=libasan.so.8:libstdc++.so.6" malloc_checks __asan_init)

# For the full size, run `malloc_stress 100000`.
add_malloc_host(malloc_stress tycho_shared stress.c)
add_malloc_test(stress unit "" malloc_stress 2000)
