-- The bounds are read once, the counter is a copy, and integer loops never overflow.
local function values(first, last, step)
    local seen = {}
    if step then
        for i = first, last, step do seen[#seen + 1] = i end
    else
        for i = first, last do seen[#seen + 1] = i end
    end
    return "[" .. table.concat(seen, " ") .. "]"
end
local max, min = math.maxinteger, math.mininteger
print(values(1, 3), values(3, 1), values(3, 1, -1), values(1, 10, 4), values(1, 1), values(1, 3, -1))
-- expect: [1 2 3]	[]	[3 2 1]	[1 5 9]	[1]	[]
print(values(1.0, 3), values(1, 2.9), values(1, 2, 0.5), values(-1, -2.5, -1), values(1, 0 / 0), values(1, -1e300))
-- expect: [1.0 2.0 3.0]	[1 2]	[1.0 1.5 2.0]	[-1 -2]	[]	[]
print(values(max - 1, max), values(max - 1, math.huge))
-- expect: [9223372036854775806 9223372036854775807]	[9223372036854775806 9223372036854775807]
print(values(min + 1, min, -1), values(min, max, max))
-- expect: [-9223372036854775807 -9223372036854775808]	[-9223372036854775808 -1 9223372036854775806]
print(values(0, min, min), values(max, -1e300, min))
-- expect: [0 -9223372036854775808]	[9223372036854775807 -1]
local limit, sum = 3, 0
for i = 1, limit do
    limit, sum = 100, sum + i
    i = "changed"
end
print(sum) -- expect: 6
print(pcall(values, 1, 2, 0)) -- expect: false	numeric_for.lua:5: 'for' step is zero
print(pcall(values, 1.0, 2, 0)) -- expect: false	numeric_for.lua:5: 'for' step is zero
print(pcall(values, {}, 2))
-- expect: false	numeric_for.lua:7: bad 'for' initial value (number expected, got table)
print(pcall(values, 1, nil)) -- expect: false	numeric_for.lua:7: bad 'for' limit (number expected, got nil)
print(pcall(values, 1, 2, true))
-- expect: false	numeric_for.lua:5: bad 'for' step (number expected, got boolean)
