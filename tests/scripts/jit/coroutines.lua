-- Hot frames survive a yield from wherever it is allowed, and close their variables however they end.
local hot = require "_hot"

-- Answers each yield with the turn's number, which from some point on is a float.
local function drive(f)
    local resume, result = coroutine.wrap(function() return "done", f() end), nil
    for turn = 1, math.huge do
        local state
        state, result = resume(turn < hot.LATE and turn or turn + 0.5)
        if state == "done" then return result end
    end
end

local function ask() return coroutine.yield() end
local asks = setmetatable({}, {
    __add = ask, __index = ask, __len = ask, __call = ask, __concat = ask, __close = ask, __newindex = ask,
    __lt = function() return ask() % 2 == 0 end,
})
local function sum_of(statement)
    local f = hot.fresh("ask, asks", ("local sum, x = 0, 0.25 for i = 1, %d do x = x + 1 %s end return sum + x")
        :format(hot.TURNS, statement))
    return drive(function() return f(ask, asks) end)
end
print(sum_of "sum = sum + i + coroutine.yield()", sum_of "sum = sum + i + ask()") -- expect: 9009251.25	9009251.25
print(sum_of "sum = sum + (asks + i)", sum_of "sum = sum + asks.x", sum_of "sum = sum + #asks")
-- expect: 4507751.25	4507751.25	4507751.25
print(sum_of "sum = sum + asks()", sum_of "sum = sum + (i .. asks)", sum_of "asks[i] = i sum = sum + i")
-- expect: 4507751.25	4507751.25	4504500.25
print(sum_of "if asks < i then sum = sum + 1 end", sum_of "sum = sum + select(2, pcall(ask))")
-- expect: 4249.25	4507751.25
print(sum_of "local _ <close> = asks sum = sum + i", sum_of "for k in ask do sum = sum + k break end")
-- expect: 4504500.25	4507751.25

-- Many coroutines are suspended in the same code, and a captured local changes meanwhile.
local setters, threads, total = {}, {}, 0
for index = 1, 3 do
    threads[index] = coroutine.wrap(function()
        local step = 1
        setters[index] = function(value) step = value end
        while true do total = total + step + coroutine.yield() + step end
    end)
end
for i = 1, hot.TURNS do
    threads[i % 3 + 1](0)
    if i == hot.LATE then setters[2](0.25) end
end
print(total) -- expect: 1998

-- A variable has something to close only in the last turns.
local closed = 0
local closer = setmetatable({}, { __close = function() closed = closed + 1 end })
local function leave(i)
    for _ in next, { 1 }, nil, i > hot.LATE and closer or nil do
        local _ <close> = i > hot.LATE and closer
        if i % 4 == 0 then break elseif i % 4 == 1 then goto out elseif i % 4 == 2 then return i end
        error(i)
    end
    ::out::
end
for i = 1, hot.TURNS do pcall(leave, i) end
print(closed) -- expect: 1000
