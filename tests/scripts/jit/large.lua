-- Hot functions that are near the compiler's limits, or past them, run all the same.
-- skip collect: compiles large functions
local hot = require "_hot"

local function series(count, pattern, separator)
    local parts = {}
    for i = 1, count do parts[i] = pattern:gsub("#", i) end
    return table.concat(parts, separator)
end

-- A wide frame, with calls to inline on top of it.
local function wide(count)
    return hot.fresh("turns", ([[
        local function add(a, b) local c, d = a + b, a - b return (c + d) // 2 + b end
        local function twice(a, b) return add(add(a, b), b) end
        local %s = %s
        for i = 1, turns do v1, v%d = twice(v%d, i), math.max(%s) + 1 end
        return v1]]):format(series(count, "v#", ", "), series(count, "#", ", "), count, count, series(30, "v#", ", ")))
end
print(wide(31)(hot.TURNS), wide(170)(hot.TURNS), wide(185)(hot.TURNS), wide(192)(hot.TURNS))
-- expect: 4504530	4504530	4504530	4504530

-- More fields than a loop can remember, more loops than can be numbered, and more code than is compiled.
local record = load("return {" .. series(60, "f# = #", ", ") .. "}")()
print(hot.fresh("r", "local s = 0 for _ = 1, 2000 do " .. series(60, "s = s + r.f#", " ") .. " end return s")(record))
-- expect: 3660000
local loops = hot.fresh("s", series(300, "for i = 1, 3 do s = s + # end", " ") .. " return s")
for _ = 1, 5 do loops(0) end
print(loops(0), loops(0.5)) -- expect: 135450	135450.5
print(hot.warm(hot.fresh("s", "if s < 0 then " .. series(9000, "s = s + #", " ") .. " end return s"), 1)(-1))
-- expect: 40504499

-- Each of many variables changes type on its own, so the combinations are far more than can each have code.
local flips = series(14, "if i % (# + 1) == 0 then v# = math.type(v#) == 'float' and 1 or 0.5 end s = s + v#", " ")
print(hot.fresh(series(14, "v#", ", "), "local s = 0 for i = 1, 20000 do " .. flips .. " end return s")( -- expect: 210010.5
    ("\1"):rep(14):byte(1, -1)))
