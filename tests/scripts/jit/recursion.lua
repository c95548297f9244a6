-- Hot recursion reaches the limits that interpreted recursion does, and can go on afterwards.
-- skip collect: a deep stack is slow to mark
-- skip sample: a deep stack is slow to sample
local hot = require "_hot"

local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
print(hot.warm(depth, 3)(150000)) -- expect: 150000
print(coroutine.wrap(depth)(150000)) -- expect: 150000
print(pcall(depth, -1)) -- expect: false	recursion.lua:6: stack overflow
print(depth(10)) -- expect: 10

local function count_down(n, ...) if n == 0 then return ... end return count_down(n - 1, ...) end
print(count_down(2000000, "a", "b")) -- expect: a	b

local function overflows(f, ...)
    local message = select(-1, pcall(f, ...))
    return tostring(message):find "stack overflow" ~= nil
end
local function protected(n) if n == 0 then return 0 end return select(2, pcall(protected, n - 1)) end
print(hot.warm(protected, 3)(150), overflows(protected, -1), protected(150)) -- expect: 0	true	0

local chain = setmetatable({}, { __index = function(self, n) return n == 0 and 0 or self[n - 1] + 1 end })
local function follow(n) return chain[n] end
print(hot.warm(follow, 3)(150), overflows(follow, -1)) -- expect: 150	true

-- Each level goes through C, and then takes as much of the C stack as hot calls may.
local function through_c(levels, calls)
    if calls > 0 then return through_c(levels, calls - 1) + 0 end
    if levels == 0 then return 0 end
    return tonumber((("x"):gsub(".", function() return through_c(levels - 1, 700) + 1 end)))
end
print(through_c(60, 700), overflows(through_c, -1, 0)) -- expect: 60	true
