-- Plants a leak, and saves a heap snapshot of it: a closed session's handler stays subscribed, and holds the session.
local Session = {}
Session.__index = Session

local events = { listeners = { tick = {} } }
local server = { events = events }

function Session.open(number)
    local session = setmetatable({ user = "user " .. number, history = { ("x"):rep(2000) } }, Session)
    table.insert(server.events.listeners.tick, function() session.ticks = (session.ticks or 0) + 1 end)
    return session
end

for number = 1, 500 do Session.open(number) end
require("tycho.profiler").snapshot(arg[1])
