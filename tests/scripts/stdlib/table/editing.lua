-- insert, remove, move, concat, pack and unpack act alike on plain tables and through metamethods.
local function plain(...)
    local list = { ... }
    return list, list
end
local function proxied(...)
    local items = { ... }
    return setmetatable({}, { __index = items, __newindex = items, __len = function() return #items end }), items
end
local function exercise(make)
    local list, items = make("a", "b")
    local log = {}
    local function note(value) log[#log + 1] = tostring(value) .. ":" .. table.concat(items) end
    table.insert(list, "c")
    table.insert(list, 1, "d")
    table.insert(list, 5, 1.5)
    note(#list)
    note(table.remove(list))
    note(table.remove(list, 2))
    note(table.remove(list, 4))
    note(table.move(list, 1, 3, 2) == list)
    note(table.move(list, 2, 4, 1) == list)
    note(table.concat(list, "-", 2, 3))
    note(select("#", table.unpack(list, 0, 6)))
    return table.concat(log, " ")
end
print(exercise(plain)) -- expect: 5:dabc1.5 1.5:dabc a:dbc nil:dbc true:ddbc true:dbcc b-c:dbcc 7:dbcc
print(exercise(proxied)) -- expect: 5:dabc1.5 1.5:dabc a:dbc nil:dbc true:ddbc true:dbcc b-c:dbcc 7:dbcc

local queue = {}
for number = 1, 100 do table.insert(queue, 1, number) end
for _ = 1, 97 do table.remove(queue, 1) end
print(#queue, table.unpack(queue)) -- expect: 3	3	2	1
print(table.remove({}), table.remove({ [0] = "zero" }, 0), table.unpack(table.move({ 1, 2 }, 1, 3, 2, { 7, 8, 9, 10 })))
-- expect: nil	zero	7	1	2
local packed = table.pack(1, nil, nil)
print(packed.n, packed[1], table.pack().n, table.unpack({ [-1] = "m", [0] = "z" }, -1, 1)) -- expect: 3	1	0	m	z	nil
print(table.concat({ [math.maxinteger] = "last" }, ",", math.maxinteger, math.maxinteger), #table.concat({}, ","))
-- expect: last	0
print(#table.concat({ ("x"):rep(30), 12, ("y"):rep(30) }, ", ")) -- expect: 66
-- A hole is filled by __index, and a store into one goes to __newindex.
local holed = setmetatable({ 1, nil, 3 }, { __index = function() return "hole" end, __newindex = error })
print(table.concat(holed, ",", 1, 3), table.unpack(holed, 1, 3)) -- expect: 1,hole,3	1	hole	3
print((pcall(table.insert, holed, 4))) -- expect: false
print(pcall(table.insert, { 1 }, 3, "x")) -- expect: false	bad argument #2 to 'table.insert' (position out of bounds)
print(pcall(table.insert, {}, 1, 2, 3)) -- expect: false	wrong number of arguments to 'insert'
print(pcall(table.concat, { 1, {} })) -- expect: false	invalid value (table) at index 2 in table for 'concat'
print(pcall(table.unpack, {}, 1, 1e7)) -- expect: false	too many results to unpack
print(pcall(table.move, {}, 1, math.maxinteger, 2))
-- expect: false	bad argument #4 to 'table.move' (destination wrap around)
print(pcall(table.concat, "text")) -- expect: false	bad argument #1 to 'table.concat' (table expected, got string)
print(pcall(table.remove, { 1 }, 3)) -- expect: false	bad argument #1 to 'table.remove' (position out of bounds)
