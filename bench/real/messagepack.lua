-- Debian's MessagePack, unmodified, packs records and unpacks them again. It ships no 5.4 folder, but runs on 5.4.
package.path = package.path .. ";/usr/share/lua/5.3/?.lua"
local messagepack = require "MessagePack"
local records = dofile((arg[0]:gsub("[^/]*$", "_records.lua", 1)))(math.floor(2500 * (tonumber(arg[1]) or 1)))

for _ = 1, 3 do
    local packed = messagepack.pack(records)
    records = messagepack.unpack(packed)
    print(#packed)
end
for _, record in ipairs(records) do
    print(record.id, record.name, record.city, record.position.latitude, record.readings[4], record.visits[1].year)
end
