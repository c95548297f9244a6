-- Dictionary compression and back again: many short strings are joined, hashed and looked up.
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local function compress(text)
    local codes, known, count, phrase = {}, {}, 256, ""
    for byte = 0, 255 do known[string.char(byte)] = byte + 1 end
    for letter in text:gmatch(".") do
        local longer = phrase .. letter
        if known[longer] then
            phrase = longer
        else
            codes[#codes + 1] = known[phrase]
            count = count + 1
            known[longer], phrase = count, letter
        end
    end
    codes[#codes + 1] = known[phrase]
    return codes
end

local function expand(codes)
    local phrases, pieces = {}, {}
    for byte = 0, 255 do phrases[byte + 1] = string.char(byte) end
    for i, code in ipairs(codes) do
        local previous = pieces[i - 1]
        pieces[i] = phrases[code] or previous .. previous:sub(1, 1)
        if previous then phrases[#phrases + 1] = previous .. pieces[i]:sub(1, 1) end
    end
    return table.concat(pieces)
end

local vocabulary, words = {}, {}
for word in ("the of a star planet orbit measured night sky comet brass quadrant island tables"):gmatch("%a+") do
    vocabulary[#vocabulary + 1] = word
end
for i = 1, 20000 do words[i] = vocabulary[random(#vocabulary)] end
local text = table.concat(words, " ")

local size = 0
for _ = 1, 15 * scale do
    local codes = compress(text)
    assert(expand(codes) == text)
    size = size + #codes
end
print(#text, size)
