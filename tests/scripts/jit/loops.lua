-- Hot loops at the ends of their ranges, and over tables that change under them.
local hot = require "_hot"
local max, min = math.maxinteger, math.mininteger

local function counter(range)
    local body = "local n, last = 0 for i = " .. range .. " do n, last = n + 1, i end return n .. ':' .. tostring(last)"
    return hot.warm(hot.fresh("a, b, c", body), 1, 3, 1)
end
local up, down, by_four, by_any = counter "a, b", counter "b, a, -1", counter "a, b, 4", counter "a, b, c"
print(up(max - 1, max), up(max, min), up(1, 2.5), up(1.0, 2), up(max, 1 / 0), up(1, 0 / 0))
-- expect: 2:9223372036854775807	0:nil	2:2	2:2.0	1:9223372036854775807	0:nil
print(down(min, min + 1), down(max, min), down(-1 / 0, min))
-- expect: 2:-9223372036854775808	0:nil	1:-9223372036854775808
print(by_four(max - 5, max), by_four(min, min + 4), by_four(2, 1))
-- expect: 2:9223372036854775806	2:-9223372036854775804	0:nil
print(by_any(min, max, max), by_any(0, min, min), by_any(1, 0, -0.25), by_any(1, 2, -1))
-- expect: 3:9223372036854775806	2:-9223372036854775808	5:0.0	0:nil
print(pcall(by_any, 1, 2, 0)) -- expect: false	fresh:1: 'for' step is zero
print(pcall(up, 1, {})) -- expect: false	fresh:1: bad 'for' limit (number expected, got table)

local function filled()
    local list = {}
    for i = 1, hot.TURNS do list[i] = i end
    return list
end

local function visit(iterator, change)
    return hot.fresh("list", ("local n = 0 for i, v in %s do n = n + v if i == %d then %s end end return n")
        :format(iterator, hot.LATE, change))(filled())
end
print(visit("ipairs(list)", "list[i + 2] = nil")) -- expect: 3128751
print(visit("ipairs(list)", "list[i + 1] = 0.5")) -- expect: 4498999.5
print(visit("ipairs(list)", "for k = 1, 5000 do list[#list + 1] = 1 end")) -- expect: 4506500
print(visit("ipairs(list)", "setmetatable(list, { __index = { [#list + 1] = 0.25 } })")) -- expect: 4501500.25
print(visit("ipairs(list)", "i = 1 list = nil")) -- expect: 4501500
print(visit("pairs(list)", "for k = 1, i + 100 do list[k] = nil end collectgarbage()")) -- expect: 4246450
print(visit("next, list", "list[#list] = 0.5 i = 'other'")) -- expect: 4498500.5

-- More live variables than the processor has registers, which move on by one place each turn.
local names = {}
for i = 1, 40 do names[i] = "v" .. i end
local all = table.concat(names, ", ")
local rotate = hot.fresh(all, ("for i = 1, %d do %s = %s, v1 + i end return v1, v2, v39, v40")
    :format(hot.TURNS, all, table.concat(names, ", ", 2)))
local values = {}
for i = 1, 40 do values[i] = i % 2 == 0 and i or i / 4 end
print(rotate(table.unpack(values))) -- expect: 111075.25	111152	113934.75	114040
