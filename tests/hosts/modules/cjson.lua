-- lua-cjson keeps its settings in a userdata upvalue, walks tables with lua_next, and uses a light userdata as null.
local cjson = require "cjson"

local records = {}
for id = 1, 5000 do records[id] = { id, "name " .. id, id / 8, id % 2 == 0, { tags = { "a", "é\n" } } } end
local text = cjson.encode(records)
local decoded = cjson.decode(text)
print(#text, #decoded, cjson.encode(decoded) == text, cjson.encode(decoded[4999]))

local wide = {}
for index = 1, 100 do wide["key" .. index] = index end
local sum = 0
for key, value in pairs(cjson.decode(cjson.encode(wide))) do sum = sum + value * #key end
print(sum)

print(cjson.decode "[1, null, 3]"[2] == cjson.null, cjson.encode { 1, nil, 3 }, cjson.encode {})
print(pcall(cjson.encode, { [1000] = true }))
print(pcall(cjson.encode, print))
print(pcall(cjson.decode, '{"unfinished": '))
print(pcall(cjson.decode, ("["):rep(2000)))
print(require("cjson.safe").decode "nonsense")
