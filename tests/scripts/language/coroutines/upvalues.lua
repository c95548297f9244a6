-- A closure shares a coroutine's variable while that is suspended, and keeps it when the coroutine is collected.
local task = coroutine.wrap(function()
    local shared = { "first" }
    coroutine.yield(function(value) shared = value or shared; return shared[1] end)
    coroutine.yield(shared[1])
end)
local access = task()
access { "second" }
print(task()) -- expect: second
task = nil
collectgarbage()
access { "third" }
collectgarbage()
print(access()) -- expect: third
local function nested(depth)
    if depth == 0 then return coroutine.yield("bottom") end
    return coroutine.yield(coroutine.wrap(nested)(depth - 1) .. "<")
end
print(#coroutine.wrap(nested)(100)) -- expect: 106
