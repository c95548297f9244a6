-- table.sort on numbers, strings and records, and a merge sort written in Lua.
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local function list(count, make)
    local items = {}
    for i = 1, count do items[i] = make(i) end
    return items
end

local function merge_sort(items, first, last, scratch)
    if first >= last then return end
    local middle = math.floor((first + last) / 2)
    merge_sort(items, first, middle, scratch)
    merge_sort(items, middle + 1, last, scratch)
    local left, right = first, middle + 1
    for i = first, last do
        if right > last or (left <= middle and items[left] <= items[right]) then
            scratch[i], left = items[left], left + 1
        else
            scratch[i], right = items[right], right + 1
        end
    end
    for i = first, last do items[i] = scratch[i] end
end

local function by_score_then_id(a, b)
    if a.score ~= b.score then return a.score > b.score end
    return a.id < b.id
end

local function random_number() return random(1000000) end

local total = 0
for _ = 1, 10 * scale do
    local numbers, merged = list(10000, random_number), list(10000, random_number)
    local names = list(5000, function() return "user" .. random(100000) end)
    local players = list(6000, function(id) return { id = id, score = random(500) } end)
    table.sort(numbers)
    table.sort(numbers, function(a, b) return a > b end)
    table.sort(names)
    table.sort(players, by_score_then_id)
    merge_sort(merged, 1, #merged, {})
    total = total + numbers[100] + tonumber(names[100]:sub(5)) + players[100].id + merged[100]
end
print(total)
