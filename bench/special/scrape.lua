-- usage: tycho --pprof=0 scrape.lua SCALE scrape-KIND MODE
-- Fills the heap, prints the name of a file, and keeps changing the heap until that file is removed. Then prints the
-- heap's megabytes, and the seconds of the longest pause meanwhile and of a full collection. The changes allocate
-- nothing, so that the collector adds no pauses of its own.
local scale, kind, mode = tonumber(arg[1]), arg[2]:match "%a+$", arg[3]
collectgarbage(mode)

local function count(thousands) return math.ceil(1000 * thousands * scale) end

local function fill(length, make)
    local list = {}
    for index = 1, length do list[index] = make(index) end
    return list
end

local function swapper(list)
    return function(turn)
        local left, right = turn % #list + 1, turn * 7919 % #list + 1
        list[left], list[right] = list[right], list[left]
    end
end

-- Each is given a function to call when the heap is full, with the change to make again and again.
local kinds = {}

function kinds.records(run)
    run(swapper(fill(count(1.2), function()
        return fill(1000, function(id) return { id = id, position = { id, id } } end)
    end)))
end

function kinds.array(run) run(swapper(fill(count(2500), function() return {} end))) end

function kinds.hash(run)
    local keys, by_key = fill(count(1200), function(index) return "key " .. index end), {}
    for _, key in ipairs(keys) do by_key[key] = {} end
    run(function(turn)
        local left, right = keys[turn % #keys + 1], keys[turn * 7919 % #keys + 1]
        by_key[left], by_key[right] = by_key[right], by_key[left]
    end)
end

function kinds.weak(run)
    local keys, by_key = fill(count(1000), function() return {} end), setmetatable({}, { __mode = "k" })
    for _, key in ipairs(keys) do by_key[key] = { key } end
    local swap = swapper(keys)
    run(function(turn) return swap(turn), by_key end)
end

function kinds.threads(run)
    local threads = fill(count(200), function(index)
        local resume = coroutine.wrap(function(own) while true do coroutine.yield(own) end end)
        resume { index }
        return resume
    end)
    run(function(turn) threads[turn % #threads + 1]() end)
end

function kinds.stack(run)
    local function descend(depth)
        local own = { { depth }, { depth } }
        if depth > 0 then descend(depth - 1) else run(function() end) end
        return own
    end
    descend(math.min(count(150), 150000))
end

function kinds.code(run)
    local function line(index) return ("t[%d] = 'constant %d'"):format(index, index) end
    local data = assert(load("local t = ... " .. table.concat(fill(count(1000), line), " ")))
    run(function() return data end)
end

-- Every allocation is sampled, by another recording, and the scrape's has many stacks.
function kinds.sites(run)
    local function branch(depth, path)
        if depth == 0 then return #("x"):rep(200000) end
        if path % 2 == 0 then return 0 + branch(depth - 1, path // 2) end
        return 1 + branch(depth - 1, path // 2)
    end
    for path = 1, count(30) do branch(24, path) end
    require("tycho.profiler").start_heap("all", { interval_bytes = 1 })
    run(swapper(fill(count(1000), function() return {} end)))
end

-- A pause is the lesser of the time on the clock and the process's CPU time. The first leaves out the server's thread,
-- and the second the machine's other programs.
local hrtime = require("luv").hrtime

kinds[kind](function(change)
    local started = os.clock()
    collectgarbage()
    local collection = os.clock() - started
    local stop_file = os.tmpname()
    print(stop_file)
    io.stdout:flush()
    local longest, turn, wall, cpu = 0, 0, hrtime(), os.clock()
    repeat
        for _ = 1, 100 do
            turn = turn + 1
            change(turn)
        end
        local wall_now, cpu_now = hrtime(), os.clock()
        longest, wall, cpu = math.max(longest, math.min((wall_now - wall) / 1e9, cpu_now - cpu)), wall_now, cpu_now
    until turn % 10000 == 0 and not os.rename(stop_file, stop_file)
    print(collectgarbage "count" / 1024, longest, collection)
    os.exit(true) -- skips freeing the heap
end)
