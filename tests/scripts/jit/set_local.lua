-- debug.setlocal changes the type of a variable that hot code has in a register, or knows the shape of.
local hot = require "_hot"

local function set(level, wanted, value)
    for index = 1, math.huge do
        if assert(debug.getlocal(level + 1, index)) == wanted then return debug.setlocal(level + 1, index, value) end
    end
end

local function sum_with(replacement, poke)
    local step, sum = 1, 0
    for turn = 1, hot.TURNS do
        poke(turn, replacement)
        sum = sum + step
    end
    return sum
end
local function from_callee(turn, value) if turn == hot.LATE then set(2, "step", value) end end
print(sum_with(0.5, from_callee)) -- expect: 2749.5
print(sum_with("2", from_callee)) -- expect: 3501
print(pcall(sum_with, {}, from_callee))
-- expect: false	set_local.lua:14: attempt to perform arithmetic on a table value (local 'step')

-- From frames further up, from under a pcall, and from another coroutine.
print(sum_with(0.25, function(turn, value) -- expect: 2624.25
    pcall(function() if turn == hot.LATE then set(4, "step", value) end end)
end))
local thread = coroutine.create(sum_with)
local _, turn = coroutine.resume(thread, nil, coroutine.yield)
while coroutine.status(thread) == "suspended" do
    if turn == hot.LATE then assert(debug.setlocal(thread, 1, 3, 1.5) == "step") end
    _, turn = coroutine.resume(thread)
end
print(turn) -- expect: 3250.5

-- A parameter of a function that is small enough to inline.
local function double(x)
    if x == hot.LATE then debug.setlocal(1, 1, 0.25) end
    return x * 2
end
local sum = 0
for i = 1, hot.TURNS do sum = sum + double(i) end
print(sum) -- expect: 8998000.5

-- A table whose field the loop has already read.
local function read_point()
    local point, total = { x = 1, y = 2 }, 0
    local proxy = setmetatable({}, { __index = function(_, i)
        if i == hot.LATE then set(2, "point", { y = 100, z = 0, x = 10 }) end
        return 0
    end })
    for i = 1, hot.TURNS do total = total + point.x + proxy[i] + point.y end
    return total
end
print(read_point()) -- expect: 62598

-- An extra argument.
local function first_extra(i, ...)
    if i == hot.LATE then debug.setlocal(1, -1, 0.5) end
    return (...)
end
sum = 0
for i = 1, hot.TURNS do sum = sum + first_extra(i, 1) end
print(sum) -- expect: 2999.5
