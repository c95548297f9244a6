-- Metamethods and metatable fields that the library honours.
print(setmetatable({}, { __tostring = function() return "custom" end })) -- expect: custom
print((tostring(setmetatable({}, { __name = "Point" })):gsub("0x?%x+$", "ADDRESS"))) -- expect: Point: ADDRESS
print(pcall(tostring, setmetatable({}, { __tostring = function() return {} end })))
-- expect: false	'__tostring' must return a string
local locked = setmetatable({}, { __metatable = "locked" })
print(getmetatable(locked), pcall(setmetatable, locked, {}))
-- expect: locked	false	cannot change a protected metatable
local view = setmetatable({}, { __pairs = function() return next, { "proxied" } end })
for key, value in pairs(view) do print(key, value) end -- expect: 1	proxied
local store = { 3, 1, 2 }
local proxy = setmetatable({}, { __index = store, __newindex = store, __len = function() return #store end })
table.insert(proxy, 0)
table.sort(proxy)
print(table.remove(proxy), table.concat(proxy, ","), rawlen(proxy), table.unpack(proxy))
-- expect: 3	0,1,2	0	0	1	2
