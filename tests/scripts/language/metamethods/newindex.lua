-- __newindex sees assignments to absent keys only, including keys that were set to nil.
local function report(_, key, value) print("set", key, value) end
local watched = setmetatable({ 1, 2, present = 1 }, { __newindex = report })
watched.present, watched[1] = 2, 10
watched.absent = 3 -- expect: set	absent	3
watched[3] = 30 -- expect: set	3	30
watched.present, watched[2] = nil, nil
watched.present = 4 -- expect: set	present	4
watched[2] = 20 -- expect: set	2	20
watched.absent = nil -- expect: set	absent	nil
watched[nil] = "nil key" -- expect: set	nil	nil key
print(watched.present, watched[1], watched[2]) -- expect: nil	10	nil
local store = {}
local front = setmetatable({}, { __newindex = setmetatable({}, { __newindex = store }) })
front.x = "stored"
print(store.x, next(front)) -- expect: stored	nil
local loop = {}
setmetatable(loop, { __newindex = loop })
print(pcall(function() loop.x = 1 end))
-- expect: false	newindex.lua:19: '__newindex' chain too long; possible loop
