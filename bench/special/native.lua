-- Measures what the native profilers cost: native.lua PROFILER/WORK. Runs in bench_host, with bench_native.so.
--
-- As in overhead.lua, slices with and without the profiler alternate, and the median pair counts. Prints what is added
-- by the wall clock and by the thread's CPU clock: nanoseconds for each malloc and free, and otherwise percent.
-- luacheck: read globals wall_seconds
local native = require "bench_native"
local profiler = require "tycho.profiler"

local PAIRS <const> = 101
local MALLOCS <const> = 1000000

---Each starts a recording, and returns the function that stops it.
---@type table<string, fun(): fun()>
local profilers = {
    nothing = function() return function() end end,
    cpu = function()
        profiler.start("slice", { native = true })
        return function() profiler.stop("slice") end
    end,
    heap = function()
        profiler.start_heap { native = true }
        return profiler.stop_heap
    end,
}

-- A slice spans several ticks of the kernel's, at which native CPU samples are taken.
local function run_programs()
    local environment = setmetatable({ arg = { "0.03" }, print = function() end }, { __index = _G })
    for _, name in ipairs { "closures", "methods", "strings", "tables", "varargs" } do
        assert(loadfile(arg[0]:match("^.*/") .. "../programs/" .. name .. ".lua", "t", environment))()
    end
end

---@param in_transaction boolean
local function insert_rows(in_transaction)
    local environment = require("luasql.sqlite3").sqlite3()
    local database = assert(environment:connect(":memory:"))
    assert(database:execute("create table events (id integer primary key, name text, weight real)"))
    if in_transaction then assert(database:execute("begin")) end
    for id = 1, 8000 do
        assert(database:execute(("insert into events values (%d, 'event %d', %f)"):format(id, id, id / 7)))
    end
    if in_transaction then assert(database:execute("commit")) end
    database:close()
    environment:close()
end

local works = {
    programs = run_programs,
    sqlite = function() insert_rows(false) end,
    ["sqlite-batch"] = function() insert_rows(true) end,
    malloc = function() native.churn(MALLOCS, 1) end,
    ["malloc-4096"] = function() native.churn(MALLOCS, 4096) end,
}

---@param work fun()
---@param start fun(): fun()
---@return number[] seconds by each clock
local function time(work, start)
    local stop = start()
    collectgarbage()
    local wall, cpu = wall_seconds(), native.cpu_seconds()
    work()
    local seconds = { wall_seconds() - wall, native.cpu_seconds() - cpu }
    stop()
    return seconds
end

local profiler_name, work_name = arg[1]:match("(.*)/(.*)")
local start, work, counts_nanoseconds = profilers[profiler_name], works[work_name], work_name:find("^malloc")
local costs = { {}, {} }
work()
for pair = 1, PAIRS do
    local plain = pair % 2 == 0 and time(work, profilers.nothing)
    local observed = time(work, start)
    plain = plain or time(work, profilers.nothing)
    for clock, list in ipairs(costs) do
        local added = observed[clock] - plain[clock]
        list[pair] = counts_nanoseconds and added / MALLOCS * 1e9 or added / plain[clock] * 100
    end
end
for _, list in ipairs(costs) do
    table.sort(list)
    print(list[PAIRS // 2 + 1])
end
