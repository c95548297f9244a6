# A script that puts "tycho." before the internal names in ARCHIVE, so that they cannot clash with a host's. It also
# takes the tools NM and OBJCOPY. Merging the objects, as on Linux, would have the GNU linker damage their unwind tables.
execute_process(COMMAND "${NM}" --extern-only --defined-only --portability "${ARCHIVE}"
    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n[A-Za-z][A-Za-z_0-9]* [BCDRT] " names "${listing}")
list(FILTER names EXCLUDE REGEX "^\n(lua|luaL|luaopen|Tycho)_")
list(TRANSFORM names REPLACE "^\n([^ ]+) . $" "\\1 tycho.\\1\n")
list(REMOVE_DUPLICATES names)
file(WRITE "${ARCHIVE}.names" ${names})
execute_process(COMMAND "${OBJCOPY}" "--redefine-syms=${ARCHIVE}.names" "${ARCHIVE}" COMMAND_ERROR_IS_FATAL ANY)
