-- An error ends a coroutine and leaves its stack to look at; wrap passes it on.
local failing = coroutine.create(function()
    local detail = "still here"
    coroutine.yield()
    error("broken")
end)
coroutine.resume(failing)
print(coroutine.resume(failing)) -- expect: false	errors.lua:5: broken
print(coroutine.status(failing), debug.getlocal(failing, 1, 1)) -- expect: dead	detail	still here
print(debug.traceback(failing))
-- expect: stack traceback:
-- expect: 	[C]: in function 'error'
-- expect: 	errors.lua:5: in function <errors.lua:2>
local token = {}
local wrapped = coroutine.wrap(function() error(token) end)
print(select(2, pcall(wrapped)) == token) -- expect: true
print(pcall(function() wrapped() end)) -- expect: false	errors.lua:17: cannot resume dead coroutine
print(pcall(function() coroutine.wrap(function() error("inner") end)() end))
-- expect: false	errors.lua:18: errors.lua:18: inner
print(coroutine.resume(coroutine.create(function() table.sort({ 1, 2 }, coroutine.yield) end)))
-- expect: false	attempt to yield across a C-call boundary
print(coroutine.resume(coroutine.create(function() return ("x"):gsub(".", coroutine.yield) end)))
-- expect: false	attempt to yield across a C-call boundary
