-- Never stops computing, and leaks: every match leaves a Replay in the arena's history.
-- luacheck: globals arena
local Replay = {}
Replay.__index = Replay

function Replay.new(number)
    return setmetatable({ number = number, moves = ("x"):rep(2000) .. number }, Replay)
end

arena = { name = "north", history = { replays = {} } }

local function simulate(rounds)
    local energy = 0
    for round = 1, rounds do
        energy = energy + math.sin(round) * math.sqrt(round)
    end
    return energy
end

local function play_match(number)
    simulate(200000)
    table.insert(arena.history.replays, Replay.new(number))
end

for number = 1, math.maxinteger do
    play_match(number)
end
