-- Dynamic programming: the edit distance between each pair of some strands of DNA.
local scale = tonumber(arg[1]) or 1

local seed = 1
local function random(count)
    seed = seed * 16807 % 2147483647
    return seed % count + 1
end

local function new_strand(length)
    local letters = {}
    for i = 1, length do letters[i] = ({ "A", "C", "G", "T" })[random(4)] end
    return table.concat(letters)
end

local function distance(a, b)
    local previous, current = {}, {}
    for j = 0, #b do previous[j] = j end
    for i = 1, #a do
        current[0] = i
        for j = 1, #b do
            local cost = a:byte(i) == b:byte(j) and 0 or 1
            current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost)
        end
        previous, current = current, previous
    end
    return previous[#b]
end

local total = 0
for _ = 1, math.ceil(4 * scale) do
    local strands = {}
    for i = 1, 10 do strands[i] = new_strand(150 + random(60)) end
    for i = 1, #strands do
        for j = i + 1, #strands do total = total + distance(strands[i], strands[j]) end
    end
end
print(total)
