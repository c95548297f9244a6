-- Closing the state closes pending variables, then finalizes what is left.
local function announce(text) return function() print(text) end end
first = setmetatable({}, { __gc = announce("first made") })
second = setmetatable({}, { __gc = announce("second made") })
local guard <close> = setmetatable({}, { __close = announce("closed") })
os.exit(true, true)
-- expect: closed
-- expect: second made
-- expect: first made
