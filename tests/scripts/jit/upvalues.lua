-- A hot loop sees each change to a captured variable, by whichever way it comes.
local hot = require "_hot"

-- A small closure changes the value, and then the type, of a local of the loop's own function.
local function own_local()
    local step, sum = 1, 0
    local function change(i) if i >= hot.LATE then step = i % 2 == 0 and 0.5 or 2 end end
    local function get() return step end
    for i = 1, hot.TURNS do
        sum = sum + step
        change(i)
        sum = sum + step + get()
        step = 1
        sum = sum + get()
    end
    return sum
end
print(own_local()) -- expect: 12249.0

-- Two closures of one prototype have variables of one name, which may or may not be the same one.
local function new_cell()
    local value = 0
    return function() return value end, function(new) value = new end
end
local function through(get, set)
    local sum = 0
    for i = 1, hot.TURNS do
        sum = sum + get()
        set(i)
        sum = sum + get()
    end
    return sum
end
local get, set = new_cell()
local other_get, other_set = new_cell()
print(through(get, other_set), through(get, set), through(other_get, set)) -- expect: 0	9000000	18000000

-- Each turn has its own variable.
local closures = {}
for i = 1, hot.TURNS do
    local twice = 2 * i
    closures[i % 3] = function() twice = twice + 1 return i + twice end
    twice = twice + 0.5
end
print(closures[0](), closures[0](), closures[1](), closures[2]()) -- expect: 9001.5	9002.5	8995.5	8998.5

local rate = 1
local function get_rate() return rate end
local function total(change)
    local sum = 0
    for i = 1, hot.TURNS do
        if i == hot.LATE then change() end
        sum = sum + get_rate()
    end
    return sum
end
print(total(function() debug.setupvalue(get_rate, 1, 2.5) end)) -- expect: 3751.5
print(total(coroutine.wrap(function() rate = 3 end))) -- expect: 7750.5

-- Once joined, variables with different names are one.
local function joined()
    local mine, sum = 0, 0
    local function get_mine() return mine end
    for i = 1, hot.TURNS do
        if i == hot.LATE then debug.upvaluejoin(get_rate, 1, get_mine, 1) debug.upvaluejoin(set, 1, get_mine, 1) end
        sum = sum + get_rate()
        mine = i
        sum = sum + get_rate()
        set(0.5)
        sum = sum + get_rate() + mine
    end
    return sum
end
print(joined()) -- expect: 4527241.0
