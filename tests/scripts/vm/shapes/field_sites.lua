-- One site reads and writes tables of every layout.
local warm = require "_warm"
local function read(t) return t.x end
local function write(t, value) t.x = value end
print(warm(read, { x = 1, y = 2 }), read { y = 1, x = 2 }, read { y = 1 }, read {}, read { 1, x = false })
-- expect: 1	2	nil	nil	false
local layouts = {}
for size = 0, 80 do
    local t = {}
    for i = 1, size do t["pad" .. i] = -i end
    layouts[size] = t
end
local sum = 0
for round = 1, 3 do
    for size = 0, 80 do write(layouts[size], size * round) end
    for size = 0, 80 do sum = sum + read(layouts[size]) + (layouts[size].pad1 or 0) end
end
print(sum) -- expect: 19200
print(read("text"), pcall(read, 5))
-- expect: nil	false	field_sites.lua:3: attempt to index a number value (local 't')
print(pcall(write, "text", 1)) -- expect: false	field_sites.lua:4: attempt to index a string value (local 't')
