-- Tables that are filled alike are traversed alike, whether the code that filled them was hot or not.
local hot = require "_hot"

local function count_orders(body)
    local orders, count = {}, 0
    local fill = hot.fresh("_ENV", "return function(t, key) " .. body .. " end")
    for _ = 1, hot.TURNS do
        local t, order = {}, ""
        fill(t)(t, "a")
        for key in pairs(t) do order = order .. key end
        orders[order], count = true, count + (orders[order] and 0 or 1)
    end
    return count
end
local _ = { a = 1, b = 2 } -- machine code adds a field only where the next shape exists
print(count_orders "a = nil b = 1 a = 2", count_orders "t.a = nil t.b = 1 t.a = 2") -- expect: 1	1
print(count_orders "t[key] = nil t.b = 1 t.a = 2", count_orders "key = 'a' t[key] = nil b = 1 a = 2") -- expect: 1	1
