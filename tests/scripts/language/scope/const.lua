-- <const> variables hold any value and cannot be assigned, even from a closure.
local size <const>, name <const> = 4, "box"
local nothing <const> = nil
local ratio <const> = size / 8
local list <const> = {}
list[size] = name
print((function() return size * 2, name:upper(), nothing, ratio, list[4] end)()) -- expect: 8	BOX	nil	0.5	box
print(load("local x <const> = 1; x = 2", "=chunk")) -- expect: nil	chunk:1: attempt to assign to const variable 'x'
print(load("local x <const> = {}; return function() x = 2 end", "=chunk"))
-- expect: nil	chunk:1: attempt to assign to const variable 'x'
print(load("local x <close> = nil; x = 2", "=chunk"))
-- expect: nil	chunk:1: attempt to assign to const variable 'x'
print(load("local x <const> = 1; function x() end", "=chunk"))
-- expect: nil	chunk:1: attempt to assign to const variable 'x'
print(load("local x <static> = 1", "=chunk")) -- expect: nil	chunk:1: unknown attribute 'static'
print(load("local x <close>, y <close> = nil", "=chunk"))
-- expect: nil	chunk:1: multiple to-be-closed variables in local list
