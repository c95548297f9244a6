-- A seed gives the sequence that it gives on Lua 5.4.
print(math.randomseed(2024)) -- expect: 2024	0
print(math.random(0), math.random(), math.random(6), math.random(-5, 5), math.random(3, 3), math.random(10.0))
-- expect: 2803877216688408393	0.54946651146009	4	-5	3	9
print(math.random(math.mininteger, math.maxinteger), math.random(1 << 40), math.random("9"))
-- expect: 502933386366434522	928987214366	8
math.randomseed(1, 2)
print(math.random(1000), math.random(1000), math.random(1000)) -- expect: 130	905	157
print(pcall(math.random, 2, 1)) -- expect: false	bad argument #1 to 'math.random' (interval is empty)
print(pcall(math.random, 1, 2, 3)) -- expect: false	wrong number of arguments
print(math.random(1000)) -- expect: 944
local first, second = math.randomseed()
local drawn = math.random(0)
math.randomseed(first, second)
print(math.random(0) == drawn) -- expect: true
