-- A constructor of any length makes exactly the room that it needs.
-- skip sample: its statements have to be large
local list = load("return {" .. ("1,"):rep(69999) .. "nil, [70001] = 1, [-1] = 1, [-2] = 1}")()
print(#list) -- expect: 69999
list[70000] = 1
print(#list, next(list, 70000)) -- expect: 70001	-1	1
-- One call formats all the fields, since a stress mode collects at each allocation.
local numbers = {}
for i = 1, 70000 do numbers[2 * i - 1], numbers[2 * i] = i, i end
local keyed = load("return {[0] = 0, " .. ("[%d] = %d,"):rep(70000):format(table.unpack(numbers)) .. "}")()
print(#keyed, next(keyed)) -- expect: 70000	0	0

-- Every kind of value reaches a dictionary, whose fields have instructions of their own.
local dictionary = load("local v = ... return {" .. ("z = 1, "):rep(33)
    .. "z = nil, no = false, yes = true, small = 65535, large = 65536, low = -1, half = 0.5, text = 's', v = v }")("v")
print(dictionary.z, dictionary.no, dictionary.yes, dictionary.small, dictionary.large) -- expect: nil	false	true	65535	65536
print(dictionary.low, dictionary.half, dictionary.text, dictionary.v) -- expect: -1	0.5	s	v
