-- A JSON encoder and a recursive-descent decoder, in the style of a small library.
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local json = {}
local escapes = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t" }
local unescapes = { n = "\n", t = "\t" }

local encoders = { boolean = tostring }
function json.encode(value) return encoders[type(value)](value) end
function encoders.number(value) return string.format("%.14g", value) end
function encoders.string(value) return '"' .. value:gsub('[%c"\\]', escapes) .. '"' end

function encoders.table(value)
    local parts = {}
    if value[1] ~= nil or next(value) == nil then
        for i, item in ipairs(value) do parts[i] = json.encode(item) end
        return "[" .. table.concat(parts, ",") .. "]"
    end
    for key, item in pairs(value) do parts[#parts + 1] = json.encode(key) .. ": " .. json.encode(item) end
    return "{" .. table.concat(parts, ", ") .. "}"
end

local decode_value

local function skip_space(text, position) return text:find("%S", position) or #text + 1 end

local function decode_string(text, position)
    local result, start = "", position + 1
    position = start
    while true do
        local byte = assert(text:byte(position), "unfinished string")
        if byte == 34 then return result .. text:sub(start, position - 1), position + 1 end
        if byte == 92 then
            local letter = text:sub(position + 1, position + 1)
            result = result .. text:sub(start, position - 1) .. (unescapes[letter] or letter)
            position = position + 1
            start = position + 1
        end
        position = position + 1
    end
end

local function decode_container(text, position, closer)
    local result = {}
    position = skip_space(text, position + 1)
    while text:sub(position, position) ~= closer do
        local key = #result + 1
        if closer == "}" then
            key, position = decode_value(text, position)
            assert(text:sub(position, position) == ":", "expected a colon")
            position = position + 1
        end
        result[key], position = decode_value(text, position)
        position = skip_space(text, position)
        if text:sub(position, position) == "," then position = position + 1 end
    end
    return result, position + 1
end

function decode_value(text, position)
    position = skip_space(text, position)
    local first = text:sub(position, position)
    if first == "{" then return decode_container(text, position, "}") end
    if first == "[" then return decode_container(text, position, "]") end
    if first == '"' then return decode_string(text, position) end
    local word, after = text:match("^([%w.+-]+)()", position)
    if word == "true" or word == "false" then return word == "true", after end
    return assert(tonumber(word), "expected a value"), after
end

function json.decode(text) return (decode_value(text, 1)) end

local users = {}
for id = 1, 400 do
    users[id] = {
        id = id,
        name = "User " .. random(100000),
        active = id % 3 == 0,
        about = 'Says "hello"\tand writes a second\nline about number ' .. id,
        location = { latitude = random(18000) / 100 - 90, longitude = random(36000) / 100 - 180 },
        scores = { random(100), random(100), random(100), random(100) },
    }
end

local length, points = 0, 0
for _ = 1, 18 * scale do
    local text = json.encode(users)
    users = json.decode(text)
    length, points = length + #text, points + users[77].scores[2] + #users[5].about
end
print(length, points)
