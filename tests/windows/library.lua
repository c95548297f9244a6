-- What the standard library does only on Windows.
local function same(actual, expected)
    if actual ~= expected then error(("%q is not %q"):format(actual, expected), 2) end
end

local path = os.tmpname()

local function write(mode, text)
    local file <close> = assert(io.open(path, mode))
    assert(file:write(text))
end

local function read(mode)
    local file <close> = assert(io.open(path, mode))
    return file:read "a"
end

same(package.config, "\\\n;\n?\n!\n-\n")
same(string.packsize "l", 4)
assert(tostring(print):match("^function: " .. ("%x"):rep(16) .. "$"))
same(tonumber "0x1.8p1", 3.0)
same(os.date("!%#d %#m %F", 86400), "2 1 1970-01-02")
same(os.date("!%Y", 1 << 33), "2242")

-- A temporary name is a full path, and no file yet.
assert(path:match "^%a:\\" and path ~= os.tmpname() and not io.open(path))

write("w", "a\nb\n")
same(read "rb", "a\r\nb\r\n")
same(read "r", "a\nb\n")

-- Source ends at Ctrl-Z, and a dump keeps every byte.
write("wb", "return [[a\r\nb]]\26 junk")
same(dofile(path), "a\nb")
for _, first_line in ipairs { "", "#!lua\r\n" } do
    write("wb", first_line .. string.dump(function() return "\r\n\26\n" end))
    same(dofile(path), "\r\n\26\n")
end

do
    local file <close> = assert(io.open(path, "rb"))
    same(file:seek("set", 5 << 30), 5 << 30)
end

same(io.popen("echo a", "rb"):read "a", "a\r\n")
same(io.popen("echo a", "rt"):read "a", "a\n")
assert(not pcall(io.popen, "echo a", "r+"))
-- No status stands for a signal.
for _, status in ipairs { 9, 256 } do
    local succeeded, how, code = os.execute("exit " .. status)
    same(("%s %s %d"):format(succeeded, how, code), "nil exit " .. status)
end

-- With any of these, the C runtime would end a host from Microsoft's compiler.
for _, name in ipairs { "ks_IN.UTF-8@devanagari", "LC_TIME=" .. ("x"):rep(200), "\255\254" } do
    os.setlocale ".utf8"
    same(os.setlocale(name), nil)
    assert(os.setlocale "C")
end
same(read "rbb", read "rb")
same(os.getenv(("x"):rep(40000)), nil)
for _, size in ipairs { -1, 0, 1, 1 << 40 } do
    local file <close> = assert(io.open(path))
    assert(file:setvbuf("full", size))
end
for _, seconds in ipairs { -1 << 40, 1 << 40, math.maxinteger } do
    assert(not pcall(os.date, "%c", seconds) and not pcall(os.date, "!%c", seconds))
end

-- Sorting follows the locale, as comparing does.
for _, locale in ipairs { "en-US", "C" } do
    assert(os.setlocale(locale, "collate"))
    local letters = {}
    for index = 1, 100 do letters[index] = index % 2 == 0 and "a" or "B" end
    table.sort(letters)
    same(letters[1], locale == "C" and "B" or "a")
end

-- Garbage is collected before the runtime's 512 streams run out.
for _ = 1, 3000 do assert(io.open(path)) end
collectgarbage()
assert(os.remove(path))

print "done"
