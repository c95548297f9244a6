-- A message handler runs where the error happened, and belongs to its own xpcall only.
local function fail() local secret = "visible"; error("failed") end
print(xpcall(fail, function() return select(2, debug.getlocal(3, 1)), "dropped" end)) -- expect: false	visible
print(xpcall(function(...) return ... end, print, 1, nil, 3)) -- expect: true	1	nil	3
print(xpcall(function() return pcall(error, "inner") end, function() return "not used" end))
-- expect: true	false	inner
print(xpcall(function()
    xpcall(error, function() return "inner handler" end)
    error("outer", 0)
end, string.upper)) -- expect: false	OUTER
print(xpcall(error, function() return select(2, pcall(error, "inside the handler")) end))
-- expect: false	inside the handler
local attempts = 0
print(xpcall(error, function(problem)
    attempts = attempts + 1
    if attempts < 3 then error("again " .. attempts, 0) end
    return problem
end)) -- expect: false	again 2
print((xpcall(error, error))) -- expect: false
print(pcall(xpcall, print)) -- expect: false	bad argument #2 to 'xpcall' (function expected, got no value)
local function own_name() return debug.getinfo(1, "n").name end
print(xpcall(function() return #nil end, own_name)) -- expect: false	len
print(xpcall(function() missing() end, own_name)) -- expect: false	missing
