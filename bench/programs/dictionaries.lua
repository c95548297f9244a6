-- Tables as dictionaries: counting words, sparse integer keys, sets of objects, and a cache that evicts.
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local words = {}
for i = 1, 5000 do words[i] = "word" .. i * 37 end

local function count_words()
    local counts = {}
    for _ = 1, 40000 do
        local word = words[random(random(#words))]
        counts[word] = (counts[word] or 0) + 1
    end
    local distinct, most = 0, 0
    for _, count in pairs(counts) do distinct, most = distinct + 1, math.max(most, count) end
    return distinct + most
end

local function sparse_keys()
    local cells, hits = {}, 0
    for i = 1, 15000 do cells[random(1000000)] = i end
    for key = 1, 1000000, 29 do
        if cells[key] then hits = hits + 1 end
    end
    return hits
end

local function object_sets()
    local objects, set, size = {}, {}, 0
    for i = 1, 2000 do objects[i] = { id = i } end
    for _ = 1, 20000 do
        local object = objects[random(#objects)]
        set[object] = not set[object] or nil
    end
    for object in pairs(set) do size = size + object.id end
    return size
end

local function evicting_cache()
    local cache, order, oldest, newest, misses = {}, {}, 1, 0, 0
    for _ = 1, 20000 do
        local word = words[random(1500)]
        if cache[word] == nil then
            misses, newest = misses + 1, newest + 1
            cache[word], order[newest] = #word, word
            if newest - oldest >= 500 then
                cache[order[oldest]], order[oldest] = nil, nil
                oldest = oldest + 1
            end
        end
    end
    return misses
end

local total = 0
for _ = 1, 15 * scale do total = total + count_words() + sparse_keys() + object_sets() + evicting_cache() end
print(total)
