-- Through random nestings of every way to call, fail and yield, the tracer's open entries are the true stack.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"
local outline = require "_outline"
math.randomseed(7)

local trace = profiler.tracer { frames = 1, entries = 1 << 20 }
local running, suspended = { (coroutine.running()) }, {}
local step

local function count_frames()
    local count = 0
    for _, thread in ipairs(running) do
        local level = thread == running[#running] and 2 or 0
        while debug.getinfo(thread, level, "l") do level, count = level + 1, count + 1 end
    end
    return count
end

local function probe() trace:annotate(count_frames()) end

local function resume(thread, ...)
    running[#running + 1] = thread
    coroutine.resume(thread, ...)
    running[#running] = nil
    if coroutine.status(thread) == "suspended" then suspended[#suspended + 1] = thread end
end

local proxy = setmetatable({}, { __index = function(_, budget) step(budget) end, __call = function(_, budget)
    return step(budget)
end })
local function with_varargs(...) step(...) end
local function tail_with_varargs(...) return step(...) end
local function wrapped(budget)
    running[#running + 1] = coroutine.running()
    step(budget)
end

local ways = {
    function(budget) return step(budget) end,
    function(budget) with_varargs(budget, 1, 2, 3) end,
    function(budget) return tail_with_varargs(budget, 1) end,
    function(budget) pcall(step, budget) end,
    function(budget) return pcall(pcall, step, budget) end,
    function(budget) xpcall(step, probe, budget) end,
    function(budget) return proxy[budget] end,
    function(budget) proxy(budget) end,
    function(budget) for _ in step, budget do end end,
    function(budget) string.gsub("a", ".", function() step(budget) end) end,
    function(budget) load(function() step(budget) end) end,
    function(budget)
        local _ <close> = setmetatable({}, { __close = probe })
        step(budget)
    end,
    function(budget) resume(coroutine.create(step), budget) end,
    function(budget)
        local depth = #running
        pcall(coroutine.wrap(wrapped), budget)
        running[depth + 1] = nil
    end,
    function() if #suspended > 0 then resume(table.remove(suspended)) end end,
    function()
        local thread = table.remove(suspended)
        if not thread then return end
        running[#running + 1] = thread
        coroutine.close(thread)
        running[#running] = nil
    end,
    function() if coroutine.isyieldable() then coroutine.yield() end end,
    function() if math.random(2) == 1 then error("no") else return {} + 1 end end,
}

function step(budget)
    for _ = 1, math.min(budget, 3) do
        ways[math.random(#ways)](budget - 1)
        probe()
    end
end

local rounds, depth_budget, least_probes = 150, 6, 2000
if os.getenv "KEEP_LIGHT" then rounds, depth_budget, least_probes = 10, 3, 40 end
local probe_count = 0
for _ = 1, rounds do
    local base = count_frames()
    trace:begin_frame()
    pcall(step, depth_budget)
    probe()
    trace:end_frame()
    collectgarbage "stop" -- or a stress mode would mark thousands of entries for each one
    local frame = trace:frames()[1]
    collectgarbage "restart"
    outline.describe(frame)
    for _, entry in ipairs(frame.entries) do
        for _, depth in ipairs(entry.annotations) do
            assert(entry.name == "probe" and entry.depth + 1 == depth - base, "the tracer lost its place")
            probe_count = probe_count + 1
        end
    end
end
print(probe_count > least_probes) -- expect: true
