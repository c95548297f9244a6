-- A long list that has been emptied gives up its array once the table takes other keys, so traversals stay short.
local items = {}
for index = 1, 100000 do items[index] = index end
for index = 3, 99999 do items[index] = nil end
collectgarbage()
local before = collectgarbage("count")
items[print] = true
print(before - collectgarbage("count") > 1000) -- expect: true
print(items[1], items[2], items[3], items[100000], items[print]) -- expect: 1	2	nil	100000	true
