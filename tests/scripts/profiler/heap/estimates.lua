-- At a 4 KiB interval each function's estimate is within 5% of the collector's count, whatever its blocks' sizes.
-- skip lua5.4: needs tycho.profiler
-- skip collect: stops the collector while it keeps 100 MB
-- skip sample: a smaller heap would not give its precision
local profiler = require "tycho.profiler"
local totals = require "_totals"

local text = ("x"):rep(300)
local kept
local function tables() kept = { kept } end
local function closures() local before = kept; kept = function() return before end end
local function strings() kept = { kept, ("x"):rep(500) } end
local function large() kept = { kept, table.pack(text:byte(1, -1)) } end
local function coroutines() kept = { kept, coroutine.create(print) } end
local workers = { tables = tables, closures = closures, strings = strings, large = large, coroutines = coroutines }
local names = { "tables", "closures", "strings", "large", "coroutines" }

collectgarbage "stop"
profiler.start_heap("fine", { interval_bytes = 4096, seed = 1 })
profiler.start_heap("coarse", { interval_bytes = 16384, seed = 2 })
local counted = {}
-- The workers take turns, which a sampler with a fixed stride could fall in step with.
for round = 1, 100 do
    for _, name in ipairs(names) do
        local start = collectgarbage "count"
        local goal = start + round * 200 - (counted[name] or 0)
        repeat workers[name]() until collectgarbage "count" >= goal
        counted[name] = (counted[name] or 0) + collectgarbage "count" - start
    end
end
local fine, coarse = totals(profiler.stop_heap "fine", "live_bytes"), totals(profiler.stop_heap "coarse", "live_bytes")
for _, name in ipairs(names) do
    local bytes = counted[name] * 1024
    print(name, math.abs(fine[name] / bytes - 1) < 0.05, math.abs(coarse[name] / bytes - 1) < 0.1)
end
-- expect: tables	true	true
-- expect: closures	true	true
-- expect: strings	true	true
-- expect: large	true	true
-- expect: coroutines	true	true
