-- `and` and `or` give one of their operands and evaluate no more than they need.
print(nil and 1, false and 1, 0 and 1, nil or false, false or nil, "" or 1, not 0, not nil, not not false)
-- expect: nil	false	1	false	nil		false	true	false
local trail = ""
local function note(name, value)
    trail = trail .. name
    return value
end
print(note("a", false) and note("b", 1) or note("c", nil) or note("d", 4) and note("e", 5), trail)
-- expect: 5	acde

-- Every form gives the same answer as a value, as a condition and assigned over one of its operands.
local values, checked = { [2] = false, [3] = true, [4] = 0 }, 0
local function either(x, y) if x then return x end return y end
local function both(x, y) if x then return y end return x end
for code = 0, 63 do
    local x, y, z = values[code % 4 + 1], values[code // 4 % 4 + 1], values[code // 16 + 1]
    assert((x and y or z) == either(both(x, y), z))
    assert(((x or y) and z) == both(either(x, y), z))
    assert((not (x and y) or z) == either(not both(x, y), z))
    assert((x == y or z and x ~= z) == either(x == y, both(z, x ~= z)))
    local taken = false
    if not x and (y or not z) then taken = true end
    assert(taken == not not both(not x, either(y, not z)))
    local expected = either(both(y, x), z)
    x = y and x or z
    assert(x == expected)
    checked = checked + 1
end
print(checked) -- expect: 64
