-- Opening and closing files, the default files, and how failures are reported.
local path = os.tmpname()
io.output(path)
print(io.write("a\n", "b\n") == io.output(), io.close()) -- expect: true	true
print(pcall(io.write, "more")) -- expect: false	default output file is closed
io.output(io.stdout)
io.input(path)
print(io.read(), io.lines()(), io.input():close()) -- expect: a	b	true
io.input(io.stdin)

local next_line, _, _, file = io.lines(path)
print(next_line(), next_line(), io.type(file), next_line(), io.type(file), io.type(path), tostring(file))
-- expect: a	b	file	nil	closed file	nil	file (closed)
print(pcall(next_line)) -- expect: false	file is already closed
print(pcall(file.read, file)) -- expect: false	attempt to use a closed file
do
    local scoped <close> = assert(io.open(path))
    file = scoped
    print(file:write("text")) -- expect: nil	Bad file descriptor	9
end
print(io.type(file)) -- expect: closed file
os.remove(path)

print(io.open("missing/file")) -- expect: nil	missing/file: No such file or directory	2
print(pcall(io.lines, "missing/file")) -- expect: false	cannot open file 'missing/file' (No such file or directory)
print(pcall(io.open, path, "rw")) -- expect: false	bad argument #2 to 'io.open' (invalid mode)
local is_open, lines = pcall(io.lines, ".")
print(is_open and select(2, pcall(lines)) or lines) -- expect: Is a directory
-- on windows: cannot open file '.' (Permission denied)
print(io.stdout:close()) -- expect: nil	cannot close standard file
print(pcall(io.write, {})) -- expect: false	bad argument #1 to 'io.write' (string expected, got table)
local pipe = io.popen("echo piped&& exit 3")
print(pipe:read(), pipe:close()) -- expect: piped	nil	exit	3
