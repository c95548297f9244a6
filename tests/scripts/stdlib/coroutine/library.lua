-- The statuses that the coroutine library reports, and what it refuses.
local outer
outer = coroutine.create(function(...)
    local look_out = coroutine.wrap(function() return coroutine.status(outer), pcall(coroutine.close, outer) end)
    coroutine.yield(coroutine.status(outer), coroutine.isyieldable(), look_out())
    return ...
end)
print(coroutine.status(outer), coroutine.resume(outer, 1, nil))
-- expect: suspended	true	running	true	normal	false	cannot close a normal coroutine
print(coroutine.status(outer), coroutine.resume(outer)) -- expect: suspended	true	1	nil
print(coroutine.status(outer), coroutine.resume(outer)) -- expect: dead	false	cannot resume dead coroutine
print(coroutine.isyieldable(), select(2, coroutine.running()), coroutine.close(outer)) -- expect: false	true	true
local failed = coroutine.create(error)
print(coroutine.resume(failed, "broken")) -- expect: false	broken
print(coroutine.status(failed), coroutine.close(failed)) -- expect: dead	false	broken
print(pcall(coroutine.resume, {}))
-- expect: false	bad argument #1 to 'coroutine.resume' (thread expected, got table)
print(pcall(coroutine.wrap, 1)) -- expect: false	bad argument #1 to 'coroutine.wrap' (function expected, got number)
