# Install rules, the pkg-config file, the CMake package and the Debian package.
include(CMakePackageConfigHelpers)

install(TARGETS tycho)
install(TARGETS tycho_static tycho_shared EXPORT TychoTargets)

install(TARGETS tycho_compat ${TYCHO_PRIVATE_LIBRARIES} LIBRARY DESTINATION "${TYCHO_OWN_LIBDIR}" NAMELINK_SKIP)
target_compile_definitions(tycho_command PRIVATE "TYCHO_INSTALLED_STAND_IN_FOLDER=\"${TYCHO_OWN_LIBDIR_FROM_COMMAND}\"")
if(TYCHO_PRIVATE_LIBRARIES)
    # So that a host which has Tycho linked in finds them under any prefix.
    target_link_options(tycho_static INTERFACE "$<INSTALL_INTERFACE:-Wl,-rpath=$<INSTALL_PREFIX>/${TYCHO_OWN_LIBDIR}>")
endif()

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
if(TARGET tycho_report)
    install(TARGETS tycho_report)
    install(FILES docs/tycho-report.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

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
Both record CPU and heap profiles for Chrome DevTools and pprof, and tycho-report reads them.")
    # dpkg-shlibdeps finds libuv and cJSON through the private libraries. It cannot see libedit, which is opened by name.
    if(TYCHO_LIBEDIT)
        set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libedit2)
    endif()
    include(CPack)
endif()
