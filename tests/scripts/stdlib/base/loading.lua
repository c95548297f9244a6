-- load, loadfile and dofile: readers, environments, modes, and what may come before the source in a file.
local pieces = { "return ", 4, "2" }
print(load(function() return table.remove(pieces, 1) end)()) -- expect: 42
print(load("return name", "=chunk", "t", { name = "inside" })()) -- expect: inside
print(load("return", "=chunk", "b")) -- expect: nil	attempt to load a text chunk (mode is 'b')
print(load("x =", "=chunk")) -- expect: nil	chunk:1: unexpected symbol near <eof>
print(load(string.dump(function() return "dumped" end))()) -- expect: dumped
print(pcall(string.dump, type)) -- expect: false	unable to dump given function

local path = os.tmpname()
local function file_with(content)
    local file <close> = assert(io.open(path, "wb"))
    file:write(content)
    return path
end
local line_number = "return debug.getinfo(1).currentline"
print(dofile(file_with("\xEF\xBB\xBF" .. line_number)), dofile(file_with("\xEF\xBB\xBF#!/bin/lua\n" .. line_number)))
-- expect: 1	2
print(select("#", dofile(file_with("# only a comment"))), select("#", dofile(file_with("")))) -- expect: 0	0
print(dofile(file_with("#!/bin/lua\n" .. string.dump(function() return "binary" end)))) -- expect: binary
print((loadfile(file_with("\xEF\xBBreturn"))), loadfile(file_with("return name"), "t", { name = "given" })())
-- expect: nil	given
print(coroutine.wrap(dofile)(file_with("coroutine.yield('yielded')"))) -- expect: yielded
os.remove(path)
print(loadfile("missing.lua")) -- expect: nil	cannot open missing.lua: No such file or directory
print(loadfile(".")) -- expect: nil	cannot read .: Is a directory
-- on windows: nil	cannot open .: Permission denied
print(load("\xFF\xFEa\0", "=wide")) -- expect: nil	wide:1: unexpected symbol near '<\255>'
