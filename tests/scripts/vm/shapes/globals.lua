-- Cached globals survive the table of globals growing, and being emptied.
local warm = require "_warm"
local function bump() total = (total or 0) + 1; return total end
print(warm(bump)) -- expect: 21
for i = 1, 500 do _G["filler" .. i] = i end
print(bump(), filler500) -- expect: 22	500
_G.total = nil
for i = 1, 500 do _G["filler" .. i] = nil end
collectgarbage()
for i = 1, 500 do _G["other" .. i] = i end
print(bump(), filler500) -- expect: 1	nil
rawset(_G, "total", 40)
print(bump()) -- expect: 41
