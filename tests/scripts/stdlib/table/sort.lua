-- table.sort: each kind of item, the order of ties, and order functions that misbehave.
local function sorted(list, order)
    table.sort(list, order)
    return table.concat(list, " ")
end
print(sorted({ 3, -1, 2, math.maxinteger, math.mininteger }))
-- expect: -9223372036854775808 -1 2 3 9223372036854775807
print(sorted({ 2.5, -1 / 0, 0.5, 1e9 }), sorted({ 2, 1.5, 1 }), sorted({ "b", "ab", "", "B", "a" }))
-- expect: -inf 0.5 2.5 1000000000.0	1 1.5 2	 B a ab b
print(sorted({ 1, 1.0, 0.0, -0.0, 0, 1.0, 1 }), sorted({ 0.0, -0.0, 0.0, -0.0, -1.0 }))
-- expect: -0.0 0.0 0 1.0 1 1.0 1	-1.0 -0.0 0.0 -0.0 0.0
print(sorted({ "bb", "a", "cc", "d", "ee", "f", "gg", "h", "ii" }, function(left, right) return #left < #right end))
-- expect: f h a d gg bb ee cc ii
print(sorted({ 3, 1, 2 }, math.ult)) -- expect: 1 2 3

math.randomseed(7)
local shapes = {
    function() return math.random(1000) end,
    function() return math.random(3) end,
    function(index) return -index end,
    function(index) return math.min(index, 300 - index) + 0.5 end,
    function() return tostring(math.random(1000)) end,
}
for _, shape in ipairs(shapes) do
    local by_default, by_function = {}, {}
    for index = 1, 300 do by_default[index] = shape(index) end
    table.move(by_default, 1, 300, 1, by_function)
    assert(sorted(by_default) == sorted(by_function, function(left, right) return left < right end))
    for index = 2, 300 do assert(by_default[index - 1] <= by_default[index]) end
end

local ordered = { __lt = function(left, right) return left[1] < right[1] end }
local boxes = { setmetatable({ 2 }, ordered), setmetatable({ 3 }, ordered), setmetatable({ 1 }, ordered) }
local proxy = setmetatable({}, { __index = boxes, __newindex = boxes, __len = function() return 3 end })
table.sort(proxy)
print(boxes[1][1], boxes[2][1], boxes[3][1]) -- expect: 1	2	3

print(pcall(table.sort, { 1, 2, 3, 4, 5 }, function() return true end))
-- expect: false	invalid order function for sorting
print(pcall(table.sort, { 1, "x" })) -- expect: false	attempt to compare string with number
-- The list may be emptied, or moved in memory, under the sort.
local shrinking = { 5, 4, 3, 2, 1, 9, 8, 7, 6 }
print((pcall(table.sort, shrinking, function(left, right) -- expect: false
    for index = 1, 9 do shrinking[index] = nil end
    for index = 1, 50 do shrinking["key" .. index] = index end
    collectgarbage()
    return left < right
end)))
