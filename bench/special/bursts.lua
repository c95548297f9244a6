-- Checks that a CPU profile tells the truth about work that comes in bursts. Runs in bench_server, which sleeps between
-- calls. The argument names a load.
--
-- Each kind of work times itself. Prints a row for each: its share of the clock, and its share of the profile, in
-- percent. With several states, each also prints the CPU time of its (program), which is the last one's alone.
-- luacheck: read globals wall_seconds host_seconds
local profiler = require "tycho.profiler"
local state, load_name = ...

local function spin(seconds)
    local deadline = wall_seconds() + seconds
    repeat
        for _ = 1, 200 do end
    until wall_seconds() >= deadline
end

local work = {}
function work.short() spin(0.0001) end
function work.medium() spin(0.0005) end
function work.long() spin(0.005) end

function work.builtins()
    local sum = 0
    for i = 1, 4000 do sum = sum + math.floor(i / 3) + ("text"):byte(2) + select("#", i) + #("text"):sub(2) end
    return sum
end

local seconds = {}
local function run(name)
    local start = wall_seconds()
    work[name]()
    seconds[name] = (seconds[name] or 0) + wall_seconds() - start
end

-- A frame's work always begins at the same point of its period.
local function game(hertz)
    return function()
        run "short"
        run "medium"
        return (wall_seconds() * hertz // 1 + 1) / hertz
    end
end

local loads = { ["50-hertz"] = game(50), ["60-hertz"] = game(60) }

function loads.server()
    local draw = math.random(100)
    run(draw <= 75 and "short" or draw <= 90 and "medium" or draw <= 99 and "builtins" or "long")
    return wall_seconds() + math.random() * 0.0003
end

function loads.states()
    run(({ "short", "medium", "builtins" })[state])
    return state == 3 and wall_seconds() + math.random() * 0.0006
end

profiler.start("bursts")
local start = wall_seconds()

local function finish()
    local duration = wall_seconds() - start
    local nodes, found = profiler.stop("bursts"):nodes(), {}
    for _, node in ipairs(nodes) do
        found[node.name] = (found[node.name] or 0) + (node.name == "(program)" and node.self_cpu_us or node.total_us)
    end
    local function print_row(name, clock_seconds, node_name)
        print(name, 100 * clock_seconds / duration, 100 * (found[node_name] or 0) / nodes[1].total_us)
    end
    for _, name in ipairs { "short", "medium", "long", "builtins" } do
        if seconds[name] then print_row(name, seconds[name], "work." .. name) end
    end
    if load_name ~= "states" then return end
    print_row("program_" .. state, state == 3 and host_seconds() or 0, "(program)")
end

return loads[load_name], finish
