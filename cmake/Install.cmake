# Install rules, the pkg-config file, the CMake package and the Debian package.
include(CMakePackageConfigHelpers)

install(TARGETS tycho)
install(TARGETS tycho_static tycho_shared EXPORT TychoTargets)

# The stand-in goes where the dynamic linker never looks, so it cannot replace the system's liblua5.4.
set(stand_in_folder "${CMAKE_INSTALL_LIBDIR}/tycho")
install(TARGETS tycho_compat LIBRARY DESTINATION "${stand_in_folder}" NAMELINK_SKIP)
file(RELATIVE_PATH stand_in_from_command "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/tycho")
target_compile_definitions(tycho_command PRIVATE "TYCHO_INSTALLED_STAND_IN_FOLDER=\"${stand_in_from_command}\"")

install(DIRECTORY vm/include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/tycho")
if(TARGET tycho_profiler)
    install(DIRECTORY profiler/include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/tycho")
    install(FILES profiler/lua/profiler.d.lua DESTINATION "${CMAKE_INSTALL_DATADIR}/tycho")
endif()
if(TARGET tycho_inspector)
    install(FILES inspector/inspector.d.lua DESTINATION "${CMAKE_INSTALL_DATADIR}/tycho")
endif()
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/tycho")
install(FILES docs/tycho.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Tycho")
install(EXPORT TychoTargets NAMESPACE Tycho:: FILE TychoConfig.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(TychoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/TychoConfigVersion.cmake" DESTINATION "${package_folder}")

# tycho.pc finds the rest from its own place, so it stays right under any --prefix.
file(RELATIVE_PATH headers_from_libraries "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}/tycho")
list(TRANSFORM TYCHO_LIBRARIES REPLACE "^([^/].*)$" "-l\\1" OUTPUT_VARIABLE private_libraries)
list(JOIN private_libraries " " private_libraries)
configure_file(cmake/tycho.pc.in tycho.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/tycho.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_NAME tycho)
    set(CPACK_PACKAGE_CONTACT "The Tycho authors")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION interpreters)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The tycho command replaces lua5.4, and libtycho replaces liblua5.4.
Both record CPU and heap profiles for Chrome DevTools and pprof.")
    # Tycho opens these when they are first needed, and runs without them, so dpkg-shlibdeps does not see them.
    set(opened_libraries "")
    if(TARGET tycho_inspector)
        list(APPEND opened_libraries libcjson1)
    endif()
    if(TYCHO_LIBEDIT)
        list(APPEND opened_libraries libedit2)
    endif()
    list(JOIN opened_libraries ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
    include(CPack)
endif()
