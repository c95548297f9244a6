-- sub, byte, char, len, rep, reverse and the case functions clamp positions and keep zero bytes.
local text = "abcdef"
local lowest, highest = math.mininteger, math.maxinteger
print(text:sub(2, 4), text:sub(-2), text:sub(0), text:sub(-100, 2), #text:sub(4, 3), #text:sub(7))
-- expect: bcd	ef	abcdef	ab	0	0
print(text:sub(lowest, highest), #text:sub(highest), #text:sub(1, lowest), text:sub(2.0, "3"))
-- expect: abcdef	0	0	bc
print(string.sub(12345, 2, 3), string.len(1.5), #("a\0b"):sub(2)) -- expect: 23	3	2
print(text:byte(), text:byte(-1), select("#", text:byte(0)), select("#", text:byte(7)), ("\255"):byte())
-- expect: 97	102	0	0	255
print(text:byte(-2, 100)) -- expect: 101	102
print(select("#", ("x"):rep(5000):byte(1, -1))) -- expect: 5000
print(string.char(72, 105), #string.char(), string.char(0, 255):byte(1, 2)) -- expect: Hi	0	0	255
print(#string.char(("x"):rep(300):byte(1, -1))) -- expect: 300
print(pcall(string.char, 65, 256)) -- expect: false	bad argument #2 to 'string.char' (value out of range)
print(pcall(string.sub, text, 1.5))
-- expect: false	bad argument #2 to 'string.sub' (number has no integer representation)
print(("ab"):rep(3), ("ab"):rep(3, ", "), ("ab"):rep(1, ", "), #("ab"):rep(0), #("ab"):rep(-1), (""):rep(3, "-"))
-- expect: ababab	ab, ab, ab	ab	0	0	--
print(("abc"):rep(1000, "-") == ("abc-"):rep(999) .. "abc") -- expect: true
print(pcall(string.rep, "ab", 1 << 30)) -- expect: false	resulting string too large
print(("Mixed 09 @[`{"):upper(), ("Mixed 09 @[`{"):lower(), ("\xE9"):upper() == "\xE9", text:reverse())
-- expect: MIXED 09 @[`{	mixed 09 @[`{	true	fedcba
-- Results on both sides of the length at which strings stop being interned must work as keys.
for length = 39, 42 do
    local set = { [("A"):rep(length)] = true }
    print(set[("a"):rep(length):upper()], set[("A"):rep(length):reverse()], set[("A"):rep(99):sub(1, length)])
    -- expect: true	true	true
    -- expect: true	true	true
    -- expect: true	true	true
    -- expect: true	true	true
end
