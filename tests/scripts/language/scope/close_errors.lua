-- An error reaches each __close in turn, and an error in one replaces it.
local resource = require "_resource"
print(pcall(function()
    local a <close> = resource("a")
    local b <close> = resource("b", function() error("from b", 0) end)
    local c <close> = resource("c")
    error("from the body", 0)
end))
-- expect: close c	from the body
-- expect: close b	from the body
-- expect: close a	from b
-- expect: false	from b
print(pcall(function()
    local a <close> = resource("a")
    local b <close> = resource("b", function() error("on a normal exit", 0) end)
    return "lost"
end))
-- expect: close b	nil
-- expect: close a	on a normal exit
-- expect: false	on a normal exit
print(xpcall(function()
    local a <close> = resource("a", function() error("second", 0) end)
    error("first", 0)
end, function(problem) return "handled " .. problem end))
-- expect: close a	handled first
-- expect: false	handled second
print(pcall(function() local plain <close> = {} end))
-- expect: false	close_errors.lua:27: variable 'plain' got a non-closable value
print(pcall(function() for _ in next, {}, nil, 42 do end end))
-- expect: false	close_errors.lua:29: variable '(for state)' got a non-closable value
print(pcall(function()
    local stripped <close> = resource("never")
    getmetatable(stripped).__close = nil
end)) -- expect: false	close_errors.lua:34: attempt to call a nil value (metamethod 'close')
print(pcall(table.sort, { 1, 2 }, function()
    local inside <close> = resource("under a native function")
    error("no order", 0)
end))
-- expect: close under a native function	no order
-- expect: false	no order
