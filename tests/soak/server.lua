-- The soak's HTTP server, which knows nothing of Tycho. It prints its port. What it keeps is bounded, so its memory
-- must be flat though it makes tables, strings, coroutines and compiled templates all the time.
local uv = require "luv"

local MAX_SESSIONS = 2000

local Session = { __name = "Session" }
local sessions = {}
local template

local function compile_template(edition)
    return assert(load(([[
        local session = ...
        local rows = {}
        for index, item in ipairs(session.items) do
            rows[index] = ("<li>%%s: %%d</li>"):format(item.name, item.price)
        end
        return "<h1>" .. session.user .. "</h1>" .. table.concat(rows) -- edition %d
    ]]):format(edition), "=template"))
end

local function open_session(number)
    local session = setmetatable({ user = "user " .. number, items = {} }, Session)
    for index = 1, 10 do session.items[index] = { name = "item " .. index, price = number * index % 1000 } end
    table.sort(session.items, function(left, right) return left.price < right.price end)
    sessions[number % MAX_SESSIONS + 1] = session
end

local function handle_request(number)
    if number % 100 == 0 then
        template = compile_template(number)
        print("served", number)
    end
    open_session(number)
    coroutine.yield()
    local page = template(sessions[number % MAX_SESSIONS + 1])
    return ("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"):format(#page, page)
end

local function serve(connection)
    local input = ""
    connection:read_start(function(_, bytes)
        if not bytes then return connection:close() end
        input = input .. bytes
        local number, rest = input:match "^GET /user/(%d+) .-\r\n\r\n(.*)"
        if not number then return end
        input = rest
        local handler = coroutine.wrap(handle_request)
        handler(tonumber(number))
        local timer = uv.new_timer()
        timer:start(0, 0, function()
            timer:close()
            connection:write(handler())
        end)
    end)
end

template = compile_template(0)
for number = 1, MAX_SESSIONS do open_session(number) end

local listener = uv.new_tcp()
assert(listener:bind("127.0.0.1", 0))
assert(listener:listen(128, function()
    local connection = uv.new_tcp()
    assert(listener:accept(connection))
    serve(connection)
end))
print(listener:getsockname().port)
uv.run()
