-- # gives the end of a sequence however it was built, and always gives a border.
local list = {}
for i = 1, 100 do
    list[#list + 1] = i
    assert(#list == i)
end
for i = 100, 1, -1 do
    list[#list] = nil
    assert(#list == i - 1)
end
for i = 100, 1, -1 do list[i] = i end
print(#list) -- expect: 100
local backwards = { name = "x" }
for i = 70, 1, -1 do backwards[i] = i end
print(#backwards, #{ [1] = 1, [2] = 2, [3] = 3 }, #{ [0] = 0, [-1] = 0 }) -- expect: 70	3	0
local seed, borders = 1, 0
for _ = 1, 3000 do
    seed = seed * 48271 % 2147483647
    list[seed % 130 + 1] = seed // 130 % 3 > 0 or nil
    local length = #list
    if (length == 0 or list[length] ~= nil) and list[length + 1] == nil then borders = borders + 1 end
end
print(borders) -- expect: 3000
-- Programs that clear an item of a list they filled expect `#` to still reach its end.
for _, size in ipairs { 3, 4, 7, 8, 100 } do
    for hole = 1, 2 do
        local filled = {}
        for i = 1, size do filled[i] = i end
        filled[hole] = nil
        io.write(#filled, ";")
    end
end
print() -- expect: 3;3;4;4;7;7;8;8;100;100;
local appended = {}
for i = 1, 6 do appended[#appended + 1] = i end
appended[5] = nil
print(#appended) -- expect: 6

-- `ax` and `Ax` always share a home, so one takes over the node of the other, and the array keeps its size.
local function replace_field()
    local record = { 1, nil, nil, 4, ax = 1, ax = 2 }
    record.ax = nil
    record.Ax = 1
    record.bx = 1
    return #record
end
print(replace_field(), replace_field(), replace_field()) -- expect: 4	4	4
