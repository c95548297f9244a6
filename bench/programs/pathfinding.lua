-- A* over a grid of nodes, with a binary heap and tables keyed by node.
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local Heap = {}
Heap.__index = Heap

function Heap.new() return setmetatable({ entries = {}, size = 0 }, Heap) end
function Heap:is_empty() return self.size == 0 end

function Heap:push(item, priority)
    self.size = self.size + 1
    local entries, index = self.entries, self.size
    entries[index] = { item = item, priority = priority }
    while index > 1 do
        local parent = math.floor(index / 2)
        if entries[parent].priority <= priority then break end
        entries[parent], entries[index] = entries[index], entries[parent]
        index = parent
    end
end

function Heap:pop()
    local entries, index = self.entries, 1
    local top = entries[1]
    entries[1] = entries[self.size]
    entries[self.size] = nil
    self.size = self.size - 1
    while index * 2 <= self.size do
        local child = index * 2
        if child < self.size and entries[child + 1].priority < entries[child].priority then child = child + 1 end
        if entries[index].priority <= entries[child].priority then break end
        entries[index], entries[child] = entries[child], entries[index]
        index = child
    end
    return top.item
end

local size, map = 80, {}
for y = 1, size do
    map[y] = {}
    for x = 1, size do map[y][x] = { x = x, y = y, cost = random(5), wall = random(6) == 1 } end
end

local directions = { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 } }
local function neighbours(node)
    local found = {}
    for _, direction in ipairs(directions) do
        local row = map[node.y + direction[2]]
        local other = row and row[node.x + direction[1]]
        if other and not other.wall then found[#found + 1] = other end
    end
    return found
end

local function path_length(start, goal)
    local open, cost, came_from, closed = Heap.new(), { [start] = 0 }, {}, {}
    open:push(start, 0)
    while not open:is_empty() and not closed[goal] do
        local node = open:pop()
        if not closed[node] then
            closed[node] = true
            for _, other in ipairs(neighbours(node)) do
                local through = cost[node] + other.cost
                if through < (cost[other] or math.huge) then
                    cost[other], came_from[other] = through, node
                    open:push(other, through + math.abs(goal.x - other.x) + math.abs(goal.y - other.y))
                end
            end
        end
    end
    local steps = 0
    while came_from[goal] do steps, goal = steps + 1, came_from[goal] end
    return steps
end

local total = 0
for _ = 1, 40 * scale do
    total = total + path_length(map[random(size)][random(size)], map[random(size)][random(size)])
end
print(total)
