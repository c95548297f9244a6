-- Integers and floats compare by their exact values; strings compare by their bytes.
local big, max, min = 1 << 53, math.maxinteger, math.mininteger
print(1 == 1.0, big + 1 == 2.0 ^ 53, big + 1 > 2.0 ^ 53, 2.0 ^ 53 < big + 1, big + 1 <= 2.0 ^ 53)
-- expect: true	false	true	true	false
print(max < 2.0 ^ 63, max == 2.0 ^ 63, max + 0.0 == 2.0 ^ 63, 2.0 ^ 63 <= max)
-- expect: true	false	true	false
print(min == -2.0 ^ 63, min <= -2.0 ^ 63, min < -2.0 ^ 63, min > -math.huge, max < math.huge)
-- expect: true	true	false	true	true
local three, float_three = 3, 3.0
print(three < 3.5, three > 2.5, three <= 3.0, three == 3.0, float_three == 3, float_three >= 3, 4 > float_three)
-- expect: true	true	true	true	true	true	true
print("a" < "b", "a" < "ab", "" < "a", "Z" < "a", "a\0b" < "a\0c", "a\0" > "a", "10" < "9", "a" <= "a")
-- expect: true	true	true	true	true	true	true	true
print("1" == 1, {} == {}, print == print, nil == false, ("x"):rep(100) == ("xx"):rep(50))
-- expect: false	false	true	false	true
print(pcall(function() return 1 < "2" end))
-- expect: false	comparison.lua:16: attempt to compare number with string
print(pcall(function() return three > nil end))
-- expect: false	comparison.lua:18: attempt to compare nil with number
print(pcall(function() return {} <= {} end))
-- expect: false	comparison.lua:20: attempt to compare two table values
