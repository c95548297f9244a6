-- The input is a format on one line, and then data. Results and errors must be the peer's, and whatever unpacks must
-- pack again to the same size.
local outcome = dofile((debug.getinfo(1, "S").source:gsub("^@(.*/).*", "%1outcome.lua")))

return function(input)
    local format, data = input:match("([^\n]*)\n?(.*)")
    local integer = string.unpack("j", data .. "\0\0\0\0\0\0\0\0")
    local description = outcome(string.packsize, format)
        .. outcome(string.unpack, format, data)
        .. outcome(string.unpack, format, data, integer % 16 - 6)
    if not format:find("%d%d%d%d%d") then -- which could ask for gigabytes
        description = description
            .. outcome(string.pack, format, integer, -integer, integer >> 33, integer / 7)
            .. outcome(string.pack, format, data, #data, data, -1)
    end
    local values = table.pack(pcall(string.unpack, format, data))
    if not values[1] then return description end
    local packed = format:pack(table.unpack(values, 2, values.n - 1))
    assert(#packed == values[values.n] - 1 and format:pack(format:unpack(packed)) == packed)
    return description .. outcome(format.len, packed) .. packed
end
