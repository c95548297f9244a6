# Registers every test with ctest. A folder here that has a CMakeLists.txt is added by itself. It can use:
#   tycho, tycho_static, tycho_shared, tycho_compat   the products
#   tycho_configure_target(target)                    our warnings and sanitizers
#   tycho_add_internal_executable(target sources...)  a program that may call Tycho's internal functions
#   tycho_add_python_tests(label variables...)        a test for each of the folder's test_NAME.py
#   Criterion::Criterion, Python3::Interpreter

function(tycho_add_internal_executable target)
    add_executable(${target} ${ARGN} ${TYCHO_LIBRARY_OBJECTS})
    tycho_configure_target(${target})
    target_link_libraries(${target} PRIVATE tycho_internal ${TYCHO_LIBRARIES})
    set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

function(tycho_add_python_tests label)
    file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.py)
    foreach(module IN LISTS modules)
        string(REGEX REPLACE "^test_(.*)\\.py$" "${label}/\\1" name "${module}")
        add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${module}
            WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
        set_tests_properties(${name} PROPERTIES LABELS ${label} ENVIRONMENT "TYCHO=$<TARGET_FILE:tycho>;${ARGN}")
    endforeach()
endfunction()

# One libFuzzer program per file. As a test, each one runs briefly from its seeds in fuzz/seeds/NAME/, with the words of
# fuzz/NAME.dict. fuzz/run runs them for longer.
if(TYCHO_FUZZ)
    file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
    foreach(source IN LISTS fuzz_sources)
        get_filename_component(name "${source}" NAME_WE)
        tycho_add_internal_executable(fuzz_${name} "${source}")
        if(name MATCHES "^report_")
            target_link_libraries(fuzz_${name} PRIVATE tycho_report_objects)
        endif()
        target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        target_compile_definitions(fuzz_${name} PRIVATE FUZZ_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fuzz")
        # Some load the system's Lua as a peer, whose calls must not bind to Tycho's functions.
        set_target_properties(fuzz_${name} PROPERTIES ENABLE_EXPORTS OFF)
        set(corpus "${CMAKE_CURRENT_BINARY_DIR}/corpus/${name}")
        file(MAKE_DIRECTORY "${corpus}")
        file(GLOB seeds LIST_DIRECTORIES true "fuzz/seeds/${name}")
        file(GLOB dictionary "fuzz/${name}.dict")
        list(TRANSFORM dictionary PREPEND -dict=)
        add_test(NAME fuzz/${name}
            COMMAND fuzz_${name} -seed=1 -max_total_time=5 -timeout=20 -detect_leaks=0 ${dictionary} "${corpus}" ${seeds})
        set_tests_properties(fuzz/${name} PROPERTIES LABELS fuzz)
    endforeach()
    target_link_libraries(fuzz_request PRIVATE tycho_cjson_objects "${TYCHO_CJSON_LIBRARY}")
    return()
endif()

# Criterion and the other folders need a POSIX system.
if(WIN32)
    add_subdirectory(windows)
    return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
if(CMAKE_CROSSCOMPILING)
    add_subdirectory(arm/criterion)
else()
    find_path(TYCHO_CRITERION_INCLUDE_DIR criterion/criterion.h REQUIRED)
    find_library(TYCHO_CRITERION_LIBRARY criterion REQUIRED)
    add_library(Criterion::Criterion UNKNOWN IMPORTED)
    set_target_properties(Criterion::Criterion PROPERTIES
        IMPORTED_LOCATION "${TYCHO_CRITERION_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${TYCHO_CRITERION_INCLUDE_DIR}")
endif()

# One Criterion program per folder of unit/. C files directly in unit/ are helpers that every program gets.
file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.c)
file(GLOB unit_folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/unit" unit/*)
foreach(layer IN LISTS unit_folders)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "unit/${layer}/*.c")
    if(NOT sources OR (layer MATCHES "^(profiler|inspector|session|report)$" AND NOT TARGET tycho_${layer}))
        continue()
    endif()
    tycho_add_internal_executable(unit_${layer} ${sources} ${unit_helpers})
    target_link_libraries(unit_${layer} PRIVATE Criterion::Criterion)
    if(layer STREQUAL report)
        target_link_libraries(unit_report PRIVATE tycho_report_objects)
    endif()
    add_test(NAME unit/${layer} COMMAND unit_${layer} --jobs 1)
    set_tests_properties(unit/${layer} PROPERTIES LABELS unit)
endforeach()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
    get_filename_component(folder "${suite}" DIRECTORY)
    add_subdirectory("${folder}")
endforeach()
