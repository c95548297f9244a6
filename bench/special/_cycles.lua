-- Returns a table whose `count` rises whenever a cycle of the collector calls its finalizers.
local cycles = { count = 0 }

local function watch_cycle()
    setmetatable({}, { __gc = function()
        cycles.count = cycles.count + 1
        watch_cycle()
    end })
end
watch_cycle()

return cycles
