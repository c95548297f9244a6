-- Debian's dkjson, unmodified: encodes records, decodes them, and pretty-prints what it decoded.
local json = require "dkjson"
local records = dofile((arg[0]:gsub("[^/]*$", "_records.lua", 1)))(math.floor(2500 * (tonumber(arg[1]) or 1)))

local keyorder = {
    "id", "name", "active", "city", "note", "position", "latitude", "longitude", "readings", "visits", "year", "days",
}
local compact = json.encode(records, { keyorder = keyorder })
local decoded = assert(json.decode(compact))
print(compact)
print(json.encode(decoded, { keyorder = keyorder, indent = true }))
print(json.decode(compact:sub(1, 1000)))
