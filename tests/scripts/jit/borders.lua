-- Reading an item changes which border `#` gives next, even in a hot loop that has read that item before.
local hot = require "_hot"

local function sum_of_lengths(expression)
    local list = {}
    for i = 1, 16 do list[i] = i end
    for _, hole in ipairs { 10, 11, 12, 13, 15, 16 } do list[hole] = nil end
    return hot.fresh("list, k", ([[
        local sum = 0
        for _ = 1, %d do sum = sum + (list[16] or 0) + %s + #list end
        return sum]]):format(hot.TURNS, expression))(list, 14)
end
print(sum_of_lengths "#list", sum_of_lengths "#list + list[14]", sum_of_lengths "#list + list[k]")
-- expect: 54000	111000	111000
print(sum_of_lengths "rawlen(list) + list[14]") -- expect: 111000
