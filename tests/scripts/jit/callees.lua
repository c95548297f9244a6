-- A hot call reaches the right function with the right arguments, as its callee and the way to that change.
local hot = require "_hot"

-- One place calls many functions, which differ in their parameters and in whether they take more.
local function sum_of_calls(call)
    local callees = {}
    for i, parameters in ipairs { "...", "a, ...", "...", "a, b, c, d, ...", "a, ...", "a, b", "", "a, b, c, d, e" } do
        local rest = parameters:find("%.") and "select('#', ...) * 100 + (... or 0)" or "0"
        callees[i] = hot.fresh(parameters, ("return (a or 7) + (d or 11) + %s, %d"):format(rest, i))
    end
    return hot.fresh("callees", ([[
        local function tail(f, i) return f(i, 2) end
        local function vararg_tail(f, ...) return f(...) end
        local sum = 0
        for i = 1, %d do
            local f = callees[i %% (i < 2000 and 5 or 8) + 1]
            local value, index = %s
            sum = sum + value * index
        end
        return sum]]):format(2 * hot.TURNS, call))(callees)
end
print(sum_of_calls "f()", sum_of_calls "f(i)", sum_of_calls "f(i, 1, 2, 3, 4, 5)")
-- expect: 432000	64685700	70315600
print(sum_of_calls "tail(f, i)", sum_of_calls "vararg_tail(f, i, 2)", sum_of_calls "select(2, pcall(f, i, 2))")
-- expect: 65688300	65688300	65688300
print(sum_of_calls "f(table.unpack({ 1, 2, 3, 4, 5 }, 1, i % 6))") -- expect: 2230303

-- The function that ends a chain of __index tables gets the last table, and any link may come to have the key.
local function sum_through(depth, key, read, change)
    local links = {}
    links[depth] = setmetatable({}, { __index = function(t) return t == links[depth] and 1 or 1e6 end })
    for i = depth - 1, 1, -1 do links[i] = setmetatable({}, { __index = links[i + 1] }) end
    return hot.fresh("object, last, key", ([[
        local sum = 0
        for i = 1, %d do
            sum = sum + (%s or 1000)
            if i == %d then %s end
        end
        return sum]]):format(hot.TURNS, read, hot.LATE, change))(links[1], links[depth], key)
end
for _, change in ipairs { "", "last[key] = 0.5", "object[key] = 2", "setmetatable(last, nil)",
    "getmetatable(object).__index = function() return 3 end" } do
    print(sum_through(2, "x", "object.x", change), sum_through(4, 1, "object[1]", change),
        sum_through(6, "x", "object[key]", change), sum_through(3, 2.5, "object[key]", change))
end
-- expect: 3000	3000	3000	3000
-- expect: 2750.0	2750.0	2750.0	2750.0
-- expect: 3500	3500	3500	3500
-- expect: 502500	502500	502500	502500
-- expect: 4000	4000	4000	4000

-- A method that is found so still gets the first.
local function find_method(_, name) return function(self, n) return self.size + n + #name end end
local base = setmetatable({}, { __index = find_method })
local object, total = setmetatable({ size = 1 }, { __index = base }), 0
for i = 1, hot.TURNS do total = total + object:grow(i) end
print(total) -- expect: 4516500

-- A main chunk is a function like any other, and closes its upvalues as it returns.
local chunk = load [[
    local n = ...
    local function get() return n end
    if n % 3 == 0 then return get elseif n % 3 == 1 then return get, ... end
    return select(1, get, n, n)]]
local getters, counts = {}, 0
for i = 1, hot.TURNS do getters[i], counts = chunk(i), counts + select("#", chunk(i)) end
print(getters[hot.LATE](), getters[hot.LATE + 1](), getters[hot.LATE + 2](), counts)
-- expect: 2500	2501	2502	6000
