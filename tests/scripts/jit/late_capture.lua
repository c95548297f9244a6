-- A path that has captured a variable joins code from when nothing had, and an inlined closure then sets it.
local hot = require "_hot"

local holder = {}
local function same(...) return (...) end -- which is not inlined
hot.warm(same, 1)

local function parameter(x, captures)
    if captures then holder.set = function(value) x = value end end
    holder.set(-1)
    return x
end

local function result(start, captures)
    local x = same(start)
    if captures then holder.set = function(value) x = value end end
    holder.set(-1)
    return x
end

local function count_wrong(f)
    holder.set = function() end
    local wrong = 0
    for i = 1, hot.TURNS do
        if f(i, i >= hot.LATE) ~= (i >= hot.LATE and -1 or i) then wrong = wrong + 1 end
    end
    return wrong
end
print(count_wrong(parameter), count_wrong(result)) -- expect: 0	0
