-- Each __call that is not a function puts its object in front of the arguments.
local function names(...)
    local list = { ... }
    for index, value in ipairs(list) do list[index] = type(value) == "table" and value.name or value end
    return table.concat(list, " ")
end
local function link(name, handler) return setmetatable({ name = name }, { __call = handler }) end
local outer = link("outer", link("middle", link("inner", names)))
print(outer(), outer(1, 2, 3)) -- expect: inner middle outer	inner middle outer 1 2 3
print((function() return outer(1) end)(), select(2, pcall(outer, 2))) -- expect: inner middle outer 1	inner middle outer 2
print(pcall(link("outer", link("inner", 5)))) -- expect: false	attempt to call a number value
