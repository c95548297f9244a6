-- A cached method follows every change along the __index chain.
local warm = require "_warm"
local function class(parent)
    local new = setmetatable({}, parent)
    new.__index = new
    return new
end
local function says(text) return function() return text end end
local Base = class()
local Middle = class(Base)
local Leaf = class(Middle)
local object = setmetatable({}, Leaf)
local function call() return object:name() end
local function after(change, ...)
    warm(pcall, call)
    change(...)
    return select(2, pcall(call))
end
local function set(t, key, value) t[key] = value end
print(after(set, Base, "name", says "base")) -- expect: base
print(after(set, Base, "name", says "base, replaced")) -- expect: base, replaced
print(after(set, Middle, "name", says "middle")) -- expect: middle
print(after(rawset, Leaf, "name", says "leaf")) -- expect: leaf
print(after(set, object, "name", says "own")) -- expect: own
print(after(set, object, "name", nil)) -- expect: leaf
print(after(set, Leaf, "name", nil)) -- expect: middle
print(after(function() Middle.name = nil end)) -- expect: base, replaced
print(after(function() Middle.name = says "middle, back in its slot" end)) -- expect: middle, back in its slot
print(after(function() Middle.__index = { name = says "another index" } end)) -- expect: another index
print(after(function() Middle.__index = function() return says "index function" end end)) -- expect: index function
print(after(setmetatable, Leaf, Base)) -- expect: base, replaced
print(after(debug.setmetatable, Leaf, { __index = { name = says "new parent" } })) -- expect: new parent
print(after(function() Leaf.__index = nil end))
-- expect: method_changes.lua:13: attempt to call a nil value (method 'name')
print(after(function() Leaf.__index = Base end)) -- expect: base, replaced
print(after(function() for i = 1, 200 do Base["filler" .. i] = i end end)) -- expect: base, replaced
print(after(function() Base.name = says "in a large class" end)) -- expect: in a large class
print(after(function() for key in pairs(Base) do Base[key] = nil end end))
-- expect: method_changes.lua:13: attempt to call a nil value (method 'name')
print(after(setmetatable, object, { __index = { name = says "new class" } })) -- expect: new class
print(after(setmetatable, object, nil))
-- expect: method_changes.lua:13: attempt to call a nil value (method 'name')
