-- Protected calls stay in force across yields.
local step = coroutine.wrap(function()
    print(pcall(function()
        print(pcall(function() error(coroutine.yield("inner"), 0) end))
        return coroutine.yield("outer"), "second"
    end))
    print(xpcall(function() error(coroutine.yield("handled"), 0) end, string.upper))
    print(pcall(pcall, coroutine.yield, "direct"))
    print(pcall(table.sort, { 1, 2 }, function() error("under a native frame", 0) end))
    return coroutine.yield("still yieldable")
end)
print(step()) -- expect: inner
print(step("first error"))
-- expect: false	first error
-- expect: outer
print(step("result"))
-- expect: true	result	second
-- expect: handled
print(step("second error"))
-- expect: false	SECOND ERROR
-- expect: direct
print(step(1, 2))
-- expect: true	true	1	2
-- expect: false	under a native frame
-- expect: still yieldable
print(step("end")) -- expect: end
