-- Iterators and __pairs can yield.
local task = coroutine.wrap(function()
    local sum = 0
    for a, b in function() return coroutine.yield("next") end do sum = sum + a + b end
    for a in coroutine.yield, "native" do sum = sum + a end
    local lazy = setmetatable({}, { __pairs = function() return next, coroutine.yield("pairs") end })
    for _, value in pairs(lazy) do sum = sum + value end
    return sum
end)
print(task(), task(1, 2), task(3, 4), task(), task(100), task(), task { 1000 })
-- expect: next	next	next	native	native	pairs	1110
