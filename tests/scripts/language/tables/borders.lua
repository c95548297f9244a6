-- Of a table's several borders, # gives the one that lua5.4 gives after the same history.
local function filled(count)
    local t = {}
    for i = 1, count do t[i] = i end
    return t
end
local function collect(...) return { ... } end

-- An integer key takes a node that the fields have left unused, and only otherwise resizes the array.
local function with_gap(t)
    t[1], t[2], t[4] = 1, 2, 4
    return #t
end
print(with_gap {}, with_gap { a = 1 }, with_gap { a = 1, b = 2, c = 3 }, with_gap { a = nil, b = nil, c = nil }) -- expect: 4	4	4	4
print(#{ [1] = 1, [2] = 2, [4] = 4 }, #{ 1, [2] = 2, [4] = 4, [8] = 8 }, #{ nil, 2, [3] = 3, [6] = 6 }) -- expect: 4	8	3

-- A new field or item resizes the array of a list with holes.
local a, b, c = collect(1, nil, 3), collect(nil, nil, 3), table.pack(1, nil, nil, 4)
a[4], b.name, c.name = 4, "b", "c"
print(#a, #b, #c) -- expect: 4	0	1
local backwards = {}
for i = 9, 1, -1 do backwards[i] = i ~= 3 or nil end
print(#backwards, #table.move({ 1, nil, 3, nil, 5 }, 1, 5, 1, {}), #table.move({ 1, 2, nil, 4 }, 1, 4, 1, {})) -- expect: 9	1	4

-- A removed field keeps its node, unless a new key has that home: `a` and `c` have the same one of two.
local function after_replacing(name)
    local t = { nil, nil, 3, a = 1, d = 2 }
    t.a = nil
    t[name] = true
    return #t
end
print(after_replacing "a", after_replacing "b", after_replacing "c") -- expect: 3	0	3

-- # starts where it last ended, or at the furthest item that was used since.
for _, use in ipairs {
    function() end,
    function(t) return t[15] end,
    function(t) t[15] = nil end,
    function(t) return rawget(t, 15.0) end,
    function(t) return table.unpack(t, 14, 15) end,
    function(t) return table.move(t, 15, 15, 14) end,
} do
    local t = filled(11)
    assert(#t == 11)
    t[8], t[10] = nil, nil
    use(t)
    t[11], t[13] = nil, 13
    io.write(#t, ";")
end
print() -- expect: 13;9;9;9;9;9;
