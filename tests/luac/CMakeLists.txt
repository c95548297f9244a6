# These need Debian's luac5.4 and lua5.4. tests/scripts/vm/luac/ has the tests that do not.
tycho_add_python_tests(luac "TYCHO_HAS_PROFILER=$<BOOL:${TYCHO_PROFILER}>")
set_tests_properties(luac/chunks PROPERTIES LABELS "luac;peers")
