-- __index is consulted only for absent keys, through tables and functions to any depth.
local root = setmetatable({ inherited = "root", no = false }, { __index = function(_, key) return key, "dropped" end })
local leaf = setmetatable({ own = false }, { __index = setmetatable({}, { __index = root }) })
print(leaf.own, leaf.inherited, leaf.no, leaf.other, leaf[1], leaf[2.5], leaf[true], leaf[nil], rawget(leaf, "other"))
-- expect: false	root	false	other	1	2.5	true	nil	nil
local receiver
local base = setmetatable({}, { __index = function(self) receiver = self end })
local _ = setmetatable({}, { __index = base }).x
print(receiver == base) -- expect: true
local holes = setmetatable({ 1, nil, 3 }, { __index = function(_, i) return i < 5 and -i or nil end })
local seen = {}
for _, value in ipairs(holes) do seen[#seen + 1] = value end
print(table.concat(seen, " ")) -- expect: 1 -2 3 -4
print(setmetatable({}, { __index = "text" }).len == string.len, setmetatable({}, { __index = rawlen }).x)
-- expect: true	0
local loop = {}
setmetatable(loop, { __index = loop })
print(pcall(function() return loop.x end)) -- expect: false	index.lua:18: '__index' chain too long; possible loop
print(pcall(function() return setmetatable({}, { __index = 5 }).x end))
-- expect: false	index.lua:19: attempt to index a number value
