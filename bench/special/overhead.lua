-- Measures what observing a program costs in wall time. Runs in bench_host, which supplies the clock.
--
-- Short slices of work alternate between observed and not, in one process, and the median pair counts: a slow spell
-- of the machine is longer than a pair. Prints percent for a profiler, and nanoseconds per call for a call timer.
-- luacheck: read globals wall_seconds
local PAIRS <const> = 301

---@alias Observer fun(): fun()  starts observing, and returns the function that stops

---@param work fun()
---@return number seconds
local function time(work)
    local start = wall_seconds()
    work()
    return wall_seconds() - start
end

---@param work fun()
---@param observe Observer
---@param compare fun(plain: number, observed: number): number
---@return number
local function median_cost(work, observe, compare)
    local costs = {}
    for pair = 1, PAIRS do
        local seconds = {}
        for turn = 0, 1 do
            local observed = (pair + turn) % 2 == 0
            local stop = observed and observe()
            collectgarbage()
            seconds[observed] = time(work)
            if stop then stop() end
        end
        costs[pair] = compare(seconds[false], seconds[true])
    end
    table.sort(costs)
    return costs[PAIRS // 2 + 1]
end

---@param observe Observer
---@return number
local function percent_on_programs(observe)
    local environment = setmetatable({ arg = { "0.012" }, print = function() end }, { __index = _G })
    local folder, programs = arg[0]:match("^.*/") .. "../programs/", {}
    for i, name in ipairs { "closures", "methods", "strings", "tables", "varargs" } do
        programs[i] = assert(loadfile(folder .. name .. ".lua", "t", environment))
    end
    local function work()
        for _, program in ipairs(programs) do program() end
    end
    return median_cost(work, observe, function(plain, observed) return (observed / plain - 1) * 100 end)
end

---@param observe Observer
---@return number
local function nanoseconds_per_call(observe)
    local DEPTH <const> = 13
    local function branch(depth) return depth == 1 and 1 or branch(depth - 1) + branch(depth - 1) end
    return median_cost(function() branch(DEPTH) end, observe,
        function(plain, observed) return (observed - plain) / (2 ^ DEPTH - 1) * 1e9 end)
end

---@param interval_us integer
---@return Observer
local function cpu_profiler(interval_us)
    local profiler = require "tycho.profiler"
    return function()
        profiler.start("slice", { interval_us = interval_us })
        return function() profiler.stop("slice") end
    end
end

---@type Observer
local function heap_profiler()
    local profiler = require "tycho.profiler"
    profiler.start_heap()
    return profiler.stop_heap
end

---@type Observer
local function peak_profiler()
    local profiler = require "tycho.profiler"
    profiler.start_heap { peak = true }
    return profiler.stop_heap
end

---@return Observer
local function tracer()
    local trace = require("tycho.profiler").tracer { frames = 2 }
    return function()
        trace:begin_frame("slice")
        return function() trace:end_frame() end
    end
end

---What people write without a tracer: a hook that adds up each function's time.
---@type Observer
local function timing_hook()
    local starts, totals, depth = {}, {}, 0
    debug.sethook(function(event)
        if event == "call" then
            depth = depth + 1
            starts[depth] = wall_seconds()
        elseif event == "return" and depth > 0 then
            local called = debug.getinfo(2, "f").func
            totals[called] = (totals[called] or 0) + wall_seconds() - starts[depth]
            depth = depth - 1
        end
    end, "cr")
    return debug.sethook
end

---@param in_frame boolean
---@return number nanoseconds  to begin and end one
local function zone_cost(in_frame)
    local COUNT <const> = 8000
    local profiler, begin_frame, costs = require "tycho.profiler", tracer(), {}
    local begin_zone, end_zone = profiler.begin_zone, profiler.end_zone
    for turn = 1, PAIRS do
        local end_frame = in_frame and begin_frame()
        costs[turn] = time(function()
            for _ = 1, COUNT do
                begin_zone "render"
                end_zone()
            end
        end)
        if end_frame then end_frame() end
    end
    table.sort(costs)
    return costs[PAIRS // 2 + 1] / COUNT * 1e9
end

local measures = {
    ["cpu-1000us"] = function() return percent_on_programs(cpu_profiler(1000)) end,
    ["cpu-100us"] = function() return percent_on_programs(cpu_profiler(100)) end,
    heap = function() return percent_on_programs(heap_profiler) end,
    ["heap-peak"] = function() return percent_on_programs(peak_profiler) end,
    nothing = function() return percent_on_programs(function() return function() end end) end,
    tracer = function() return nanoseconds_per_call(tracer()) end,
    zone = function() return zone_cost(true) end,
    ["idle-zone"] = function() return zone_cost(false) end,
    hook = function() return nanoseconds_per_call(timing_hook) end,
}
print(measures[arg[1]]())
