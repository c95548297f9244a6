-- Closing a coroutine closes its variables, and __close can yield on every exit path but that one.
local function on_close(action) return setmetatable({}, { __close = action }) end
local function report(_, problem) print("closed", problem) end
local function started(body)
    local task = coroutine.create(body)
    coroutine.resume(task)
    return task
end
local suspended = started(function()
    local outer <close> = on_close(report)
    pcall(function()
        local inner <close> = on_close(function() error("while closing", 0) end)
        coroutine.yield()
    end)
end)
print(coroutine.close(suspended))
-- expect: closed	while closing
-- expect: false	while closing
print(coroutine.status(suspended), coroutine.close(suspended), coroutine.close(coroutine.create(print)))
-- expect: dead	true	true
print(coroutine.close(started(function()
    local pending <close> = on_close(report)
    error("failed", 0)
end)))
-- expect: closed	failed
-- expect: false	failed
print(pcall(coroutine.wrap(function()
    local pending <close> = on_close(report)
    error("wrapped", 0)
end)))
-- expect: closed	wrapped
-- expect: false	wrapped
print(pcall(coroutine.close, coroutine.running())) -- expect: false	cannot close a running coroutine
print(coroutine.close(started(function()
    local stubborn <close> = on_close(function() coroutine.yield() end)
    coroutine.yield()
end))) -- expect: false	attempt to yield across a C-call boundary
local function pause(name) return on_close(function() coroutine.yield(name) end) end
local step = coroutine.wrap(function(...)
    do local block <close> = pause("block") end
    for _ in next, { 1 }, nil, pause("loop") do break end
    local _, problem = pcall(function()
        local first <close> = pause("error 1")
        local second <close> = pause("error 2")
        error("kept", 0)
    end)
    local last <close> = pause("return")
    return problem, ...
end)
print(step("a", "b"), step(), step(), step(), step(), step())
-- expect: block	loop	error 2	error 1	return	kept	a	b
