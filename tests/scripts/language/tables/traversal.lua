-- pairs visits each key once, a sequence in order, while fields are changed, cleared and collected.
local order = {}
for index in pairs { "a", "b", "c", "d", name = nil } do order[#order + 1] = index end
print(table.concat(order, " ")) -- expect: 1 2 3 4
local function filled(size)
    local t = {}
    for i = 1, size do t[i], t["key" .. i], t[{}], t[i + 0.5] = i, i, i, i end
    return t
end
for _, size in ipairs { 1, 5, 40 } do
    local t, sum = filled(size), 0
    for key, value in pairs(t) do t[key] = value * 2 end
    for key, value in pairs(t) do
        t[key], sum = nil, sum + value
        collectgarbage()
    end
    print(sum, next(t))
end
-- expect: 8	nil
-- expect: 120	nil
-- expect: 6560	nil
local record, visits = { a = 1, b = 2, c = 3, d = 4 }, 0
for _ in pairs(record) do
    record.a, record.b, record.c, record.d = nil
    visits = visits + 1
end
print(visits) -- expect: 1
local square, crossings = { a = 1, b = 2, 3 }, 0
for _ in pairs(square) do
    for _ in pairs(square) do crossings = crossings + 1 end
end
print(crossings) -- expect: 9
print(pcall(next, square, "absent")) -- expect: false	invalid key to 'next'
