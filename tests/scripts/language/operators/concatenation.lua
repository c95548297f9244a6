-- `..` takes strings and numbers, and its results are equal to the same text made any other way.
local one, half = 1, 0.5
print(one .. 2, half .. "", -0.0 .. "", 2 ^ 63 .. "", math.mininteger .. "", "a" .. one .. half .. "z")
-- expect: 12	0.5	-0.0	9.2233720368548e+18	-9223372036854775808	a10.5z
print(#("a\0" .. "\0b"), ("" .. "") == "", ("" .. one) == "1") -- expect: 4	true	true
local text, seen = "", {}
for length = 1, 300 do
    text = text .. "x"
    seen[text] = length
end
print(seen[("x"):rep(39)], seen[("x"):rep(40)], seen[("x"):rep(41)], seen[("x"):rep(300)])
-- expect: 39	40	41	300
local prefix = text
text = text .. "y"
print(#prefix, #text, prefix:sub(-1), (prefix .. "z"):sub(-2), text:sub(-2)) -- expect: 300	301	x	xz	xy
print(pcall(function() return "a" .. true .. "b" end))
-- expect: false	concatenation.lua:16: attempt to concatenate a boolean value
