-- gsub and gmatch: the kinds of replacement, limits, and empty matches.
print(("hello world"):gsub("o", "0")) -- expect: hell0 w0rld	2
print(("hello world"):gsub("(%w+) (%w+)", "%2 %1 %0 %%")) -- expect: world hello hello world %	1
print(("abc"):gsub("%w", "%1%1", 2)) -- expect: aabbc	2
print(("abc"):gsub("", "-")) -- expect: -a-b-c-	4
print(("a b  c"):gsub(" *", "-")) -- expect: -a-b-c-	4
print(("aaa"):gsub("^a", "b")) -- expect: baa	1
print(("abc"):gsub("()b", "%1")) -- expect: a2c	1
print(("abc"):gsub("b", 1.5)) -- expect: a1.5c	1
print(string.gsub(1234, 2, 3, 0)) -- expect: 1234	0
print(("$a $b $c"):gsub("%$(%w)", { a = 1, b = false })) -- expect: 1 $b $c	3
print(("ab"):gsub(".", setmetatable({}, { __index = function(_, key) return key:upper() end }))) -- expect: AB	2
print(("1 2 3"):gsub("%d", function(digit) return digit ~= "2" and digit * 2 end)) -- expect: 2 2 6	3
print(("ab cd"):gsub("%a+", function(word) return (word:gsub(".", "%0.")) end)) -- expect: a.b. c.d.	2
local grown = ("x"):rep(300):gsub("x", function() return ("y"):rep(100) end)
print(grown == ("y"):rep(30000)) -- expect: true
print(pcall(string.gsub, ("x"):rep(20000) .. "!", "!", function() error("stopped", 0) end)) -- expect: false	stopped

local function collect(text, pattern, start)
    local found = {}
    for first, second in text:gmatch(pattern, start) do found[#found + 1] = first .. (second or "") end
    return #found, table.concat(found, "|")
end
print(collect("a=1, b=2", "(%w)=(%w)")) -- expect: 2	a1|b2
print(collect("a,,b", "[^,]*")) -- expect: 3	a||b
print(collect("abc", "()")) -- expect: 4	1|2|3|4
print(collect("abc", ".", -2)) -- expect: 2	b|c
print((collect("abc", "", 5))) -- expect: 0
