-- A hot loop that has read a field reads it again after anything that could have changed it.
local hot = require "_hot"

-- The loop sums `o.x`, and does the change in its last 500 turns. `o` inherits from Class, and that from Base.
local function sum_after(change)
    local Base = { x = 1 }
    Base.__index = Base
    local Class = setmetatable({}, Base)
    Class.__index = Class
    local o = setmetatable({ y = 0 }, Class)
    return hot.fresh("o, alias, Class, Base, key, index", ([[
        local sum = 0
        for i = 1, %d do
            sum = sum + (o.x or 1000)
            if i > %d then %s end
            sum = sum + (o.x or 1000)
        end
        return sum]]):format(hot.TURNS, hot.LATE, change))(o, o, Class, Base, "x", "__index")
end

print(sum_after "") -- expect: 6000
print(sum_after "alias.x = i") -- expect: 2752501
print(sum_after "alias[key] = i") -- expect: 2752501
print(sum_after "rawset(alias, 'x', i)") -- expect: 2752501
print(sum_after "alias.x = i % 2 == 0 and 0.5 or nil") -- expect: 5750.5
print(sum_after "Base.x = i") -- expect: 2752501
print(sum_after "Base.x = nil") -- expect: 1004001
print(sum_after "Class.x = i % 2 == 0 and 7 or nil") -- expect: 8994
print(sum_after "Class.__index = { x = i }") -- expect: 2752501
print(sum_after "Class[index] = { x = i }") -- expect: 2752501
print(sum_after "Base.__index = function() return i end") -- expect: 2752501
print(sum_after "Class.__index = i % 2 == 0 and Class or nil") -- expect: 505500
print(sum_after "setmetatable(alias, i % 2 == 0 and Base or nil)") -- expect: 505500
print(sum_after "setmetatable(Class, { __index = { x = i } })") -- expect: 2752501
print(sum_after "Base['f' .. i] = i Base.x = i") -- expect: 2752501
print(sum_after "alias['f' .. i] = i alias.x = i") -- expect: 2752501
print(sum_after "o = { y = 0, x = i }") -- expect: 2752501
print(sum_after "Class.__newindex = Base alias.x = i") -- expect: 2752501

-- One place meets more shapes than it has versions for.
local objects = {}
for i = 1, 12 do objects[i] = { ["f" .. i] = 0 } objects[i].x = i end
objects[13] = setmetatable({}, { __index = objects[1] })
local sum = 0
for i = 1, hot.TURNS do
    local object = objects[i % (i < hot.LATE and 1 or 13) + 1]
    object.x = object.x + 1
    sum = sum + object.x
end
print(sum) -- expect: 3329137

-- A store to a field that has become nil goes to __newindex.
local stores = 0
local watched = setmetatable({ x = 0, 0 }, { __newindex = function() stores = stores + 1 end })
for i = 1, hot.TURNS do
    watched.x, watched[1] = i, i
    if i == hot.LATE then watched.x, watched[1] = nil, nil end
end
print(stores) -- expect: 1000
