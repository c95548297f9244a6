-- Builds a heap of about a million objects, and with a path, saves a snapshot there. snapshot.js builds a like one.
-- Prints the heap's size in bytes, and the snapshot's CPU time in seconds.
local scale, path = tonumber(arg[1]), arg[2]

local Player = {}
Player.__index = Player

---Four objects: the player, its name, its position and its items.
---@param number integer
---@return table
function Player.new(number)
    return setmetatable({ name = "player " .. number, position = { x = number, y = 0 }, items = { 1, 2 } }, Player)
end

local players = {}
for number = 1, math.floor(250000 * scale) do players[number] = Player.new(number) end
collectgarbage()

local start = os.clock()
if path then require("tycho.profiler").snapshot(path) end
print(collectgarbage("count") * 1024, os.clock() - start, #players)
