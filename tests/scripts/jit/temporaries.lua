-- A collection clears the registers above the object that is being made, whatever was known of them.
local hot = require "_hot"

local function after_table(a)
    local _ = (a + 1) * ((a + 2) * (a + 3))
    local made = {}
    local chosen = a or 0
    return function() return chosen, made end
end

local function after_closure(a)
    local _ = (a + 1) * ((a + 2) * ((a + 3) * (a + 4)))
    local packed = table.pack(function() end, a or 0)
    return function() return packed[2] end
end

-- Leaves the collector overdue, so that it runs inside the next instruction that allocates.
local function collect_soon()
    collectgarbage("stop")
    local _ = string.rep("x", 1 << 20)
    collectgarbage("restart")
end

local function count_wrong(f)
    local wrong = 0
    for i = 1, hot.TURNS do
        if i >= hot.LATE and i % 100 == 0 then collect_soon() end
        if f(i)() ~= i then wrong = wrong + 1 end
    end
    return wrong
end

local mode = collectgarbage("generational")
print(count_wrong(after_table), count_wrong(after_closure)) -- expect: 0	0
collectgarbage(mode)
