-- Usage: frames.lua KIND SCALE. Prints the CPU time, in milliseconds, of a game's worst frame in incremental mode, with
-- 200 MB live of that kind. Each frame makes 1,000 objects, until two cycles have ended. The time includes the frame's
-- own work, and with one thread os.clock is that thread's CPU time. Without arguments, it lists the kinds.
local LIVE_KILOBYTES = 200 * 1024 * (tonumber(arg[2]) or 1)
local OBJECTS_PER_FRAME = 1000

local world, size = {}, 0
local function unit(id) return { id = id, health = 100 } end
local function add_unit(id) world[id] = unit(id) end
local function somewhere(id) return id * 7919 % size + 1 end

local function shelve(id, value)
    local number = id // 1000
    world[number] = world[number] or {}
    world[number][id % 1000 + 1] = value
end

local function patrol(id)
    while true do id = coroutine.yield(unit(id)) end
end

local resource = { __gc = function(self) self.health = 0 end }
local names = setmetatable({}, { __mode = "k" })

-- `add` makes the world larger, and `play` is a thousandth of a frame.
local kinds = {
    { name = "array", add = add_unit, play = function(id)
        local made = unit(id)
        if id % 20 == 0 then world[somewhere(id)] = made end
    end },
    { name = "hash", add = function(id) world[-id] = unit(id) end, play = function(id)
        local made = unit(id)
        if id % 20 == 0 then world[-somewhere(id)] = made end
    end },
    { name = "coroutines", add = function(id)
        world[id] = coroutine.wrap(patrol)
        world[id](id)
    end, play = function(id)
        if id % 10 == 0 then world[somewhere(id)](id) else unit(id) end
    end },
    { name = "strings", add = function(id) shelve(id, "unit " .. id) end, play = function(id) return "hit " .. id end },
    { name = "finalizers", add = function(id) shelve(id, unit(id)) end, play = function(id)
        setmetatable(unit(id), resource)
    end },
    { name = "weak-keys", add = function(id)
        add_unit(id)
        names[world[id]] = id
    end, play = function(id)
        local made = unit(id)
        if id % 5000 == 0 then names[made] = id end
    end },
    { name = "bytecode", add = function(id)
        local source = "local a = ... return a * " .. id .. " + a // 3, a .. 'x'"
        shelve(id, load(source, "=unit"))
        if id % 4 ~= 0 then shelve(id, unit(id)) end
    end, play = function(id)
        unit(id)
        if id % 100 == 0 then load("return " .. id) end
    end },
}

local kind
for _, candidate in ipairs(kinds) do
    if not arg[1] then print(candidate.name) end
    if candidate.name == arg[1] then kind = candidate end
end
if not arg[1] then return end

collectgarbage("incremental")
repeat
    local wanted = (LIVE_KILOBYTES - collectgarbage("count")) / LIVE_KILOBYTES
    for _ = 1, size == 0 and 10000 or math.ceil(size * wanted / (1 - wanted) * 0.8) + 1000 do
        size = size + 1
        kind.add(size)
    end
    collectgarbage()
until collectgarbage("count") >= LIVE_KILOBYTES

local cycles = dofile((arg[0]:gsub("[^/]*$", "_cycles.lua", 1)))

-- A cycle calls its first finalizer before it sweeps, so the third call shows that two have ended.
local worst, id, play = 0, 0, kind.play
while cycles.count < 3 do
    local start = os.clock()
    for _ = 1, OBJECTS_PER_FRAME do
        id = id + 1
        play(id)
    end
    worst = math.max(worst, os.clock() - start)
end
print(worst * 1000)
os.exit(true) -- skips freeing the heap
