-- Values travel both ways through resume and yield, and status follows along.
local main = coroutine.running()
local worker
worker = coroutine.create(function(a, b)
    print(coroutine.status(worker), coroutine.status(main), coroutine.isyieldable(), select(2, coroutine.running()))
    print(coroutine.yield(a + b, nil))
    print(select("#", coroutine.yield()))
    return "done", nil, 3
end)
print(coroutine.status(worker), coroutine.isyieldable(), select(2, coroutine.running()))
-- expect: suspended	false	true
print(coroutine.resume(worker, 1, 2))
-- expect: running	normal	true	false
-- expect: true	3	nil
print(coroutine.resume(worker, "x", nil, "z"))
-- expect: x	nil	z
-- expect: true
print(coroutine.resume(worker))
-- expect: 0
-- expect: true	done	nil	3
print(coroutine.status(worker), coroutine.resume(worker)) -- expect: dead	false	cannot resume dead coroutine
print(coroutine.wrap(function() return coroutine.resume(main) end)())
-- expect: false	cannot resume non-suspended coroutine
print(coroutine.wrap(function() return coroutine.resume(coroutine.running()) end)())
-- expect: false	cannot resume non-suspended coroutine
print(pcall(coroutine.yield)) -- expect: false	attempt to yield from outside a coroutine
local echo = coroutine.wrap(coroutine.yield)
print(echo(1, 2), echo(3, 4)) -- expect: 1	3	4
local many = coroutine.wrap(function(...) return select("#", coroutine.yield(...)) end)
print(select("#", many(table.unpack({}, 1, 1000))), many(table.unpack({}, 1, 2000))) -- expect: 1000	2000
