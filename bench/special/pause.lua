-- Prints the longest stall, in milliseconds of CPU time, that the incremental collector causes while about 500 MB
-- (as lua5.4 counts it) stay live. The program keeps replacing live objects until two more cycles have finished.
local scale = tonumber(arg[1]) or 1
collectgarbage("incremental")

local function make_object(id) return { id = id, name = "object " .. id, position = { id, id + 0.5 } } end

local shelves = {}
for shelf = 1, math.ceil(1750 * scale) do
    shelves[shelf] = {}
    for slot = 1, 1000 do shelves[shelf][slot] = make_object(shelf * 1000 + slot) end
end

local cycles = dofile((arg[0]:gsub("[^/]*$", "_cycles.lua", 1)))

local longest, id, before = 0, 0, os.clock()
while cycles.count < 2 do
    local shelf = shelves[id // 50 % #shelves + 1]
    for _ = 1, 50 do
        id = id + 1
        shelf[id % 997 + 1] = make_object(-id)
    end
    local now = os.clock()
    longest, before = math.max(longest, now - before), now
end
print(longest * 1000)
os.exit(true) -- skips freeing the heap
