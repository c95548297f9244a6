-- Checks that a CPU profile tells the truth. Runs in bench_host, which supplies the clock.
--
-- Phases of different kinds take turns and time themselves. Prints a row for each: its share of the clock, and its
-- share of the profile, in percent. The last rows do the same within a phase, for a long C call and for slow lines.
-- luacheck: read globals wall_seconds
local profiler = require "tycho.profiler"

local ROUNDS <const> = math.max(1, math.floor(25 * (tonumber(arg[1]) or 1)))
local phases = {}

function phases.loop()
    local sum = 0
    for i = 1, 3000000 do sum = sum + i % 7 end
    return sum
end

local greek = ("\u{3B1}"):rep(4000000)
function phases.c_call()
    local length = utf8.len(greek)
    return length
end

function phases.coroutine()
    local next_number = coroutine.wrap(function()
        for i = 1, math.huge do coroutine.yield(i) end
    end)
    for _ = 1, 300000 do next_number() end
end

function phases.metamethod()
    local proxy = setmetatable({}, { __index = function(_, key) return key * 2 end })
    local sum = 0
    for i = 1, 500000 do sum = sum + proxy[i] end
    return sum
end

function phases.errors()
    local function fail(i) error("failure " .. i) end
    for i = 1, 30000 do pcall(fail, i) end
end

function phases.garbage()
    local recent = {}
    for i = 1, 150000 do recent[i % 20000 + 1] = { i, tostring(i) } end
    return recent
end

function phases.sort()
    local items = {}
    for i = 1, 15000 do items[i] = i * 7919 % 15013 end
    table.sort(items, function(left, right) return left > right end)
end

function phases.reloading()
    for i = 1, 1500 do
        load("local sum = 0 for i = 1, 500 do sum = sum + i end return sum + " .. i, "=reloaded")()
    end
end

-- The comparison is one instruction, with no call and no allocation around it to answer a tick.
local long_text, equal_text = ("x"):rep(1 << 19), ("x"):rep(1 << 18):rep(2)
local SLOW_LINE <const> = debug.getinfo(1, "l").currentline + 5
function phases.lines()
    local count = 0
    for i = 1, 1000 do
        count = count + i
        local is_equal = long_text == equal_text
        count = count + (is_equal and 1 or 2)
    end
    return count
end

-- This one stays in the interpreter's own handler, and ends a branch.
local BRANCH_LINE <const> = debug.getinfo(1, "l").currentline + 5
function phases.branch()
    local count, remainder = 0, 0
    for i = 1, 4000 do
        if i % 2 == 0 then
            remainder = 1e300 % (i + 0.1)
        end
        count = count + 1
    end
    return count, remainder
end

local ORDER <const> = {
    "loop", "c_call", "coroutine", "metamethod", "errors", "garbage", "sort", "reloading", "lines", "branch",
}

local seconds, all_seconds = {}, 0
profiler.start("accuracy", { interval_us = tonumber(arg[2]) })
for _ = 1, ROUNDS do
    for _, name in ipairs(ORDER) do
        local start = wall_seconds()
        phases[name]()
        local elapsed = wall_seconds() - start
        seconds[name], all_seconds = (seconds[name] or 0) + elapsed, all_seconds + elapsed
    end
end
local nodes = profiler.stop("accuracy"):nodes()

---@param name string
---@return table node
local function find_node(name)
    for _, node in ipairs(nodes) do
        if node.name == name then return node end
    end
    error("the profile has no " .. name)
end

for _, name in ipairs(ORDER) do
    print(name, 100 * seconds[name] / all_seconds, 100 * find_node("phases." .. name).total_us / nodes[1].total_us)
end

print("in_c_call", 100, 100 * find_node("utf8.len").self_us / find_node("phases.c_call").total_us)
for name, slow_line in pairs { lines = SLOW_LINE, branch = BRANCH_LINE } do
    local node, time = find_node("phases." .. name), 0
    for _, line in ipairs(node.lines) do
        if line.line == slow_line then time = line.us end
    end
    print("slow_in_" .. name, 100, 100 * time / node.total_us)
end
