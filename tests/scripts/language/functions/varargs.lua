-- `...` keeps nils and its count, beside fixed parameters and across other calls.
local function count(...) return select("#", ...) end
print(count(), count(nil), count(nil, nil), count(1, nil, 3, nil)) -- expect: 0	1	2	4
local function rest(first, second, ...) return first, second, count(...), ... end
print(rest(1)) -- expect: 1	nil	0
print(rest(1, 2, 3, nil)) -- expect: 1	2	2	3	nil
local function shapes(...)
    local a, b = ...
    return (...), a, b, #{ ... }, #{ ..., "end" }, table.pack(...).n
end
print(shapes()) -- expect: nil	nil	nil	0	2	0
print(shapes(1, nil, 3)) -- expect: 1	1	nil	3	2	3
local function pick(index, ...) return select(index, ...) end
print(pick(2, "a", "b", "c")) -- expect: b	c
print(pick(-1, "a", "b", "c"), count(pick(4, "a", "b", "c")), count(pick(9, "a")), pick(2.0, "a", "b"), pick("1", "a"))
-- expect: c	0	0	b	a
print(pcall(pick, 0, "a")) -- expect: false	varargs.lua:13: bad argument #1 to 'select' (index out of range)
print(pcall(pick, -2, "a")) -- expect: false	varargs.lua:13: bad argument #1 to 'select' (index out of range)
local function grow(n, ...)
    if n == 0 then return count(...), ... end
    return grow(n - 1, n, ...)
end
print(select(300, grow(300))) -- expect: 299	300
local function captures(x, ...)
    local function bump() x = x + 1 end
    bump()
    return x, ...
end
print(captures(1, "kept")) -- expect: 2	kept
print(load("return ...")(1, 2)) -- expect: 1	2
print(load("return function() return ... end", "=chunk"))
-- expect: nil	chunk:1: cannot use '...' outside a vararg function near '...'
