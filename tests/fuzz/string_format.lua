-- The input is eight bytes that serve as an integer and as a float, and then a format. The text must be the peer's,
-- which comes from printf, and %q must read back.
local outcome = dofile((debug.getinfo(1, "S").source:gsub("^@(.*/).*", "%1outcome.lua")))

local named = setmetatable({}, { __tostring = function() return "named" end })

return function(input)
    if #input < 8 then return "" end
    local integer, float, format = string.unpack("j", input), string.unpack("n", input), input:sub(9)
    -- Few bit patterns are floats of an everyday size, which are the ones that Tycho writes by itself.
    local decimal, tie = integer % 1000000 / 10 ^ (integer % 23 - 8), (integer >> 8) % 4096 / 2 ^ (integer % 13)
    local parts = { tostring(float), tostring(decimal), tostring(-tie), outcome(tonumber, format) }
    -- Addresses differ.
    local has_address = format:find("%%[-+ #%d.]*p")
    for _, value in ipairs({ integer, integer % 300, float, decimal, -tie, format, named, true }) do
        local description = outcome(string.format, format, value, value, value)
        if not has_address then parts[#parts + 1] = description end
    end
    for _, value in ipairs({ integer, float, input }) do
        local copy = load(("return %q"):format(value))()
        assert(copy == value and math.type(copy) == math.type(value) or copy ~= copy and value ~= value)
    end
    return table.concat(parts, " ")
end
