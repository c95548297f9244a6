-- A luv server that sleeps until a request comes, and knows nothing of Tycho. It prints its port.
local uv = require "luv"

local answers = {}

local function handle_request()
    local sum = 0
    for number = 1, 2e7 do sum = sum + number % 7 end
    answers[#answers + 1] = ("x"):rep(1e6)
    return tostring(sum)
end

local server = uv.new_tcp()
assert(server:bind("127.0.0.1", 0))
assert(server:listen(8, function()
    local client = uv.new_tcp()
    server:accept(client)
    client:write(handle_request(), function() client:close() end)
end))
print(server:getsockname().port)
uv.run()
