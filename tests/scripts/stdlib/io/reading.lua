-- Each read format, across the edges of stdio's buffer and of ours.
local function file_with(...)
    local file = io.tmpfile()
    file:write(...):seek("set")
    return file
end
local file = file_with("one\n\ntwo\0three\nlast")
print(file:read(), #file:read("l"), #file:read("L"), file:read(2), #file:read(0), file:read("*a"))
-- expect: one	0	10	la	0	st
print(file:read(), file:read(0), file:read(1), #file:read("a")) -- expect: nil	nil	nil	0
print(file_with(" 12 -0x1p4\n.5e1 1e+ 7"):read("n", "n", "n", "n", "n")) -- expect: 12	-16.0	5.0	nil
print(file_with(("9"):rep(201)):read("n")) -- expect: nil
print(file_with(1, " ", -2.5, " ", 1e100, " ", math.mininteger):read("a"))
-- expect: 1 -2.5 1e+100 -9223372036854775808
for _, length in ipairs({ 1023, 1024, 4095, 4096, 70000 }) do
    local line = ("x"):rep(length)
    file = file_with(line, "\n", line, "\n", line)
    assert(file:read() == line and file:seek() == length + 1 and file:read("L") == line .. "\n")
    assert(file:read(length + 1) == line and file:seek("set") == 0 and #file:read("a") == 3 * length + 2)
    file:close()
end
-- Reading and writing by turns on one file.
file = file_with("first\nsecond\n")
print(file:read(), file:seek("cur"), file:write("SEC") == file, file:seek("set"), file:read(), file:read())
-- expect: first	6	true	0	first	SECond
for letter, rest in file_with("ab\ncd\n"):lines(1, "l") do print(letter, rest) end
-- expect: a	b
-- expect: c	d
print(pcall(io.read, "x")) -- expect: false	bad argument #1 to 'io.read' (invalid format)
local short = file_with("abc")
print(pcall(short.read, short, -1)) -- expect: false	not enough memory
print(short:read(1 << 30)) -- expect: abc
