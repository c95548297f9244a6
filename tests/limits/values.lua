-- Each limit admits what lua5.4 admits, and refuses what is past it in the documented words.
local expect = dofile("expect.lua")

-- `attempt(count)` must work with `fits`, and fail with `too_many`, which is one more unless it is given.
local function limit(name, fits, message, attempt, too_many)
    local succeeded, problem = pcall(attempt, fits)
    assert(succeeded, ("%s: %s"):format(name, problem))
    expect(name, message, attempt, too_many or fits + 1)
end

local function list(count, format, separator)
    local items = {}
    for index = 1, count do items[index] = format:gsub("#", index) end
    return table.concat(items, separator or ", ")
end

local function compile(...) return assert(load(table.concat({ ... }))) end

-- Source text.

for _, nesting in ipairs({
    { "", "do ", "", " end" }, { "", "if x then ", "", " end" }, { "", "while x do ", "", " end" },
    { "", "repeat ", "", " until x" }, { "", "function f() ", "", " end" }, { "return ", "(", "x", ")" },
    { "return ", "{", "", "}" }, { "return ", "{ a = ", "x", "}" }, { "return ", "f(", "x", ")" },
    { "return ", "x[", "x", "]" }, { "return ", "- ", "x", "" }, { "return ", "not ", "x", "" },
    { "return ", "x .. ", "x", "" }, { "return ", "x ^ ", "x", "" }, { "", "x, ", "x = 1", "" },
}) do
    local head, opening, core, closing = table.unpack(nesting)
    local function nest(depth) compile(head, opening:rep(depth), core, closing:rep(depth)) end
    limit(opening, 195, "C stack overflow", nest, 200)
    expect(opening, "C stack overflow", nest, 100000)
end

limit("locals", 200, "too many local variables", function(count) compile("local ", list(count, "v#")) end)
limit("parameters", 200, "too many local variables", function(count)
    compile("function f(", list(count, "v#"), ") end")
end)
limit("upvalues", 255, "too many upvalues", function(count)
    compile("local ", list(150, "a#"), " function f() local ", list(150, "b#"), " return function() ",
        list(150, "a# = 1", " "), " ", list(count - 150, "b# = 1", " "), " end end")
end)
limit("results", 254, "needs too many registers", function(count) compile("return ", list(count, "#")) end)
limit("arguments", 253, "needs too many registers", function(count) compile("f(", list(count, "#"), ")") end)
limit("labels", 32767, "too many labels/gotos", function(count) compile(list(count, "::l#:: f()", " ")) end)
limit("gotos", 32767, "too many labels/gotos", function(count) compile(("goto l "):rep(count), "::l::") end)
limit("breaks", 32767, "too many labels/gotos", function(count)
    compile("repeat ", ("break "):rep(count), "until x")
end)
-- Each assignment takes four words of code here, and one instruction on lua5.4.
limit("loop body", 131000, "control structure too long", function(count)
    compile("local t for i = 1, 2 do ", ("t.a=i "):rep(count), "end")
end, 2100000)

-- Run time.

local function descend(depth) return depth > 0 and 1 + descend(depth - 1) or 0 end
limit("Lua calls", 499000, "stack overflow", descend, 500000)
limit("unpack", 999000, "too many results to unpack", function(count) table.unpack({}, 1, count) end, 1000000)
limit("byte", 999000, "string slice too long", function(count) ("x"):rep(count):byte(1, -1) end, 1000000)
limit("codepoint", 999000, "string slice too long", function(count)
    utf8.codepoint(("x"):rep(count), 1, -1)
end, 1000000)
limit("string.unpack", 999000, "too many results", function(count)
    string.unpack(("b"):rep(count), ("x"):rep(count))
end, 1000000)
limit("varargs", 499000, "stack overflow", function(count)
    (function(...) return (select("#", 0, ...)) end)(table.unpack({}, 1, count))
end, 500000)

local function through(call)
    local function recurse(depth)
        if depth > 0 then call(function() recurse(depth - 1) end) end
    end
    return recurse
end
limit("C calls", 196, "C stack overflow", through(function(body) ("x"):gsub(".", body) end), 200)
limit("protected calls", 196, "C stack overflow", through(function(body) assert(pcall(body)) end), 200)
limit("coroutines", 196, "C stack overflow", through(function(body) coroutine.wrap(body)() end), 200)
limit("message handlers", 214, "error in error handling", function(count)
    local _, problem = xpcall(error, function()
        count = count - 1
        return count == 0 or error()
    end)
    assert(problem == true, problem)
end, 220)

local function chain(event, length, last)
    for _ = 1, length do last = setmetatable({}, { [event] = last }) end
    return last
end
limit("__index", 2000, "'__index' chain too long", function(length) assert(chain("__index", length, { x = 1 }).x) end)
limit("__newindex", 2000, "'__newindex' chain too long", function(length) chain("__newindex", length, {}).x = 1 end)
assert(chain("__call", 100000, function(...) return select("#", ...) end)() == 100000)
local circle = {}
circle.__call = setmetatable(circle, circle)
expect("__call", "stack overflow", circle)

limit("captures", 32, "too many captures", function(count) assert(("x"):rep(count):match(("(.)"):rep(count))) end)
for _, item in ipairs({ "x?y", "x*y", "[xy]-y" }) do
    limit(item, 199, "pattern too complex", function(count) assert(("xy"):rep(count):match(item:rep(count))) end)
end
limit("format flags", 20, "invalid format", function(count) return ("%" .. ("-"):rep(count) .. "d"):format(1) end)
limit("format width", 99, "invalid conversion", function(width) return ("%" .. width .. "d"):format(1) end)
limit("packed integer", 16, "out of limits", function(size) string.pack("i" .. size, 1) end)
limit("packsize", 0x7FFFFFFF, "too large", function(size) string.packsize("c1000c" .. size - 1000) end)
limit("line formats", 250, "too many arguments", function(count) io.stdin:lines(("l"):rep(count):byte(1, -1)) end)
expect("rep", "resulting string too large", string.rep, "x", 1 << 31)
expect("sort", "array too big", table.sort, setmetatable({}, { __len = function() return (1 << 31) - 1 end }))
