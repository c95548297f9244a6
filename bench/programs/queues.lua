-- Integer keys that miss the array: a queue that marches on, a sparse histogram, and a grid with packed coordinates.
local scale = tonumber(arg[1]) or 1

local function serve(count)
    local queue, first, last, served = {}, 1, 0, 0
    for id = 1, count do
        last = last + 1
        queue[last] = id % 100
        if last - first >= 200 then
            served = served + queue[first]
            queue[first], first = nil, first + 1
        end
    end
    return served
end

local function busiest_bucket(count)
    local buckets, seed, most = {}, 7, 0
    for _ = 1, count do
        seed = seed * 16807 % 2147483647
        local key = seed % 20000 * 60
        buckets[key] = (buckets[key] or 0) + 1
    end
    for _, hits in pairs(buckets) do most = math.max(most, hits) end
    return most
end

local function visited_cells(steps)
    local seen, x, y, seed, cells = {}, 0, 0, 11, 0
    for _ = 1, steps do
        seed = seed * 16807 % 2147483647
        x, y = x + seed % 3 - 1, y + seed % 5 - 2
        local key = x * 10000 + y
        if not seen[key] then seen[key], cells = true, cells + 1 end
    end
    return cells
end

local total = 0
for _ = 1, 20 * scale do total = total + serve(100000) + busiest_bucket(80000) + visited_cells(50000) end
print(total)
