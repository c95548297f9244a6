-- The iterator gets the state and the previous control value; only nil ends the loop.
local function countdown(stop, n)
    if n > stop then return n - 1, n * n, "extra" end
end
for n, square, extra, missing in countdown, 0, 2 do print(n, square, extra, missing) end
-- expect: 1	4	extra	nil
-- expect: 0	1	extra	nil
local answers, index = { false, 0 }, 0
for value in function() index = index + 1; return answers[index] end do print(value) end
-- expect: false
-- expect: 0
local callable = setmetatable({}, { __call = function(_, _, n) if n < 2 then return n + 1 end end })
for n in callable, nil, 0 do print(n) end
-- expect: 1
-- expect: 2
for key, value in next, { 10, 20, 30 }, 2 do print(key, value) end -- expect: 3	30
local step, list = ipairs { "a", "b", "c" }
for key, value in step, list, 1 do print(key, value) end
-- expect: 2	b
-- expect: 3	c
for key in pairs { "only" } do print(key) end -- expect: 1
print(pcall(function() for _ in 5 do end end))
-- expect: false	generic_for.lua:22: attempt to call a number value (for iterator 'for iterator')
print(pcall(function() for _ in pairs(nil) do end end))
-- expect: false	generic_for.lua:24: bad argument #1 to 'for iterator' (table expected, got nil)
print(pcall(function() for _ in next, 5 do end end))
-- expect: false	generic_for.lua:26: bad argument #1 to 'for iterator' (table expected, got number)
