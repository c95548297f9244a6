-- Saves a heap snapshot whose retained sizes are hard to get right: with shared objects, cycles and weak tables.
---@param class string
---@param fields table
---@return table
local function new(class, fields)
    return setmetatable(fields, { __name = class })
end

local by_id, by_name = new("ById", {}), new("ByName", {})
local notes, recent = setmetatable({}, { __mode = "k" }), setmetatable({}, { __name = "Recent", __mode = "v" })
local queue = new("Queue", {})
for id = 1, 300 do
    local user = new("User", { avatar = ("x"):rep(300) .. id })
    by_id[id], recent[id] = user, user
    if id % 3 == 0 then by_name["user " .. id] = user end
    notes[user] = { owner = user, text = ("y"):rep(500) .. id }
    queue.head = new("Link", { next = queue.head, run = function() return id, queue end })
    if queue.head.next then queue.head.next.previous = queue.head end
end
require("tycho.profiler").snapshot(arg[1])
return by_id, by_name, notes, recent
