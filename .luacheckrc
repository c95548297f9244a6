std = "lua54"
max_line_length = 120
exclude_files = { "build*/", "**/node_modules/", "tests/fuzz/seeds/" }

-- These also run on LuaJIT.
files["bench/programs"] = { read_globals = { "unpack" } }

-- Script tests misuse the language on purpose: they shadow, overwrite and ignore variables, set and read odd globals,
-- and leave blocks empty. Syntax and layout are still checked. An expectation is as long as the output.
files["tests/scripts"] = { ignore = { "1..", "2..", "3..", "4..", "5.." }, max_comment_line_length = false }
