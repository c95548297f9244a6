-- usage: tycho waits.lua server SECONDS | switches COUNT
-- As a server, it answers clients of its own over loopback, with a coroutine for each connection. It then prints how
-- many requests there were, the CPU seconds, and the percentage of all waiting that was in `charge`, which it has timed
-- itself. With `switches`, it prints the nanoseconds of one yield and resume.
local mode, amount = arg[1], tonumber(arg[2])

if mode == "switches" then
    local resume, started = coroutine.wrap(function() while true do coroutine.yield() end end), os.clock()
    for _ = 1, amount do resume() end
    print(1e9 * (os.clock() - started) / amount)
    return
end

local uv = require "luv"
local waiting, waited, request_count = {}, { charge = 0, other = 0 }, 0

local function block(kind)
    local thread = coroutine.running()
    waiting[thread] = { kind = kind, since = uv.hrtime() }
    return coroutine.yield()
end

local function end_wait(thread)
    local wait = waiting[thread]
    waited[wait.kind], waiting[thread] = waited[wait.kind] + uv.hrtime() - wait.since, nil
end

local function wake(thread, ...)
    end_wait(thread)
    assert(coroutine.resume(thread, ...))
end

local function delay(milliseconds, kind)
    local timer, thread = uv.new_timer(), coroutine.running()
    timer:start(milliseconds, 0, function() wake(thread) end)
    block(kind)
    timer:close()
end

local function look_up() delay(2, "other") end
local function charge() delay(30, "charge") end

local function serve(link)
    local thread = coroutine.running()
    link:read_start(function(_, request) wake(thread, request) end)
    for request in block, "other" do
        look_up()
        if request == "buy" then charge() end
        request_count = request_count + 1
        link:write "done"
    end
end

local listener = uv.new_tcp()
assert(listener:bind("127.0.0.1", 0))
listener:listen(128, function()
    local link = uv.new_tcp()
    listener:accept(link)
    coroutine.wrap(serve)(link)
end)

for number = 1, 60 do
    local link, request = uv.new_tcp(), number % 3 == 0 and "view" or "buy"
    link:connect("127.0.0.1", listener:getsockname().port, function()
        link:read_start(function() link:write(request) end)
        link:write(request)
    end)
end

uv.new_timer():start(math.ceil(1000 * amount), 0, function()
    for thread in pairs(waiting) do end_wait(thread) end
    print(request_count, os.clock(), 100 * waited.charge / (waited.charge + waited.other))
    os.exit(true)
end)
uv.run()
