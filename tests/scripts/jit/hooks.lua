-- A hook that is set in a hot loop takes effect at once, and sees the calls that were inlined.
local hot = require "_hot"

local function double(x)
    return 2 * x
end

local function events_of(mask)
    local events = {}
    local function hook(event, line)
        events[#events + 1] = line or event .. " " .. tostring(debug.getinfo(2, "n").name)
    end
    local function switch(i)
        if i == hot.LATE then debug.sethook(hook, mask) elseif i == hot.LATE + 1 then debug.sethook() end
    end
    local sum = 0
    for i = 1, hot.TURNS do
        switch(i)
        sum = sum + math.abs(double(i))
    end
    return sum, table.concat(events, ", ")
end
print(events_of "l") -- expect: 9003000	15, 19, 5, 17, 18, 14
print(events_of "c") -- expect: 9003000	call double, call abs, call switch, call sethook
print(events_of "r") -- expect: 9003000	return sethook, return switch, return double, return abs

-- A count hook stops loops that are already compiled, and that call nothing.
local function is_stopped(body)
    local f = hot.warm(hot.fresh("n", body), 2)
    debug.sethook(function() error("stopped", 0) end, "", 10000)
    local _, message = pcall(f, math.maxinteger)
    debug.sethook()
    return message
end
print(is_stopped "for _ = 1, n do end", is_stopped "while n > 0 do n = n - 1 end") -- expect: stopped	stopped
print(is_stopped "local function f(k) if k > 0 then return f(k - 1) end end f(n)") -- expect: stopped

-- A hook belongs to one coroutine, though the code is shared.
local lines = 0
local function work() for i = 1, hot.TURNS do coroutine.yield(double(i)) end end
local watched, other = coroutine.create(work), coroutine.create(work)
for i = 1, hot.TURNS do
    if i == hot.LATE then debug.sethook(watched, function() lines = lines + 1 end, "l") end
    coroutine.resume(watched)
    coroutine.resume(other)
end
print(lines) -- expect: 1002
