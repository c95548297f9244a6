-- The table library and iteration: insert, remove, concat, unpack, pairs, ipairs, next, and copying nested tables.
local scale = tonumber(arg[1]) or 1
local unpack = table.unpack or unpack

local function deep_copy(value)
    if type(value) ~= "table" then return value end
    local copy = {}
    for key, item in pairs(value) do copy[key] = deep_copy(item) end
    return copy
end

local function merge(target, source)
    for key, value in pairs(source) do
        if type(value) == "table" and type(target[key]) == "table" then
            merge(target[key], value)
        else
            target[key] = value
        end
    end
    return target
end

local function keys(dictionary)
    local list = {}
    for key in next, dictionary do table.insert(list, key) end
    return list
end

local function index_of(list, wanted)
    for index, value in ipairs(list) do
        if value == wanted then return index end
    end
end

local defaults = {
    window = { width = 800, height = 600, title = "untitled", flags = { resizable = true, borderless = false } },
    audio = { volume = 7, channels = { 1, 2, 3, 4, 5, 6 } },
    paths = { "assets", "mods", "saves" },
    debug = false,
}

local total = 0
for round = 1, 16000 * scale do
    local settings = merge(deep_copy(defaults), { window = { width = round, vsync = true }, debug = true })
    total = total + #keys(settings.window) + #table.concat(settings.paths, "/")
    total = total + math.max(unpack(settings.audio.channels))

    local stack, queue = {}, {}
    for i = 1, 24 do table.insert(stack, i) end
    while #stack > 0 do table.insert(queue, 1, table.remove(stack)) end
    total = total + index_of(queue, round % 24 + 1)
    while #queue > 12 do total = total + table.remove(queue, 1) end
end
print(total)
