-- Multiple assignment evaluates everything before it stores anything.
local a, b, c = 1, 2
a, b, c = b, a, a + b
print(a, b, c) -- expect: 2	1	3
local list, i = { 10, 20 }, 1
i, list[i] = i + 1, "first"
list[i], i = "second", i + 1
print(i, list[1], list[2], list[3]) -- expect: 3	first	second	nil
local old = list
list, list.mark = {}, true
print(old.mark, list.mark) -- expect: true	nil
local calls = 0
local function two() calls = calls + 1; return "x", "y" end
a, b, c = two(), two()
print(a, b, c) -- expect: x	x	y
a, b = (two())
print(a, b) -- expect: x	nil
a = 1, two(), two()
print(a, calls) -- expect: 1	5
a = { a, { a } }
print(a[1], a[2][1]) -- expect: 1	1
local node = { next = { next = false } }
local function advance() node, node.seen = node.next, true end
local first = node
advance()
print(first.seen, node.seen) -- expect: true	nil
