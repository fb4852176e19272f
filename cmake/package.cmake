# What `cmake --install` copies, and the Debian package that CPack makes of it.
include(GNUInstallDirs)

install(TARGETS manx manx-encoder)
install(FILES deploy/completion.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME manx)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples deploy TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN debian EXCLUDE)

# These name the package's own paths, so a plain install leaves them out.
install(FILES deploy/manx.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES deploy/manx.yaml DESTINATION /etc/manx COMPONENT service EXCLUDE_FROM_ALL)
install(FILES deploy/debian/default DESTINATION /etc/default RENAME manx COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Manx project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "low-latency backend of a content app")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A feature store with ranking, search with permissions, experiments and media.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates, ffmpeg, fonts-dejavu-core, tzdata")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
