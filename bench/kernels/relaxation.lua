-- The steady temperature of a plate with one hot edge, by successive over-relaxation.
local scale = tonumber(arg[1]) or 1
local SIZE, OMEGA = 120, 1.5

local function new_plate(heat)
    local plate = {}
    for y = 1, SIZE do
        local row = {}
        for x = 1, SIZE do row[x] = y == 1 and heat or 0.0 end
        plate[y] = row
    end
    return plate
end

-- Returns the largest change.
local function sweep(plate)
    local largest = 0
    for y = 2, SIZE - 1 do
        local above, row, below = plate[y - 1], plate[y], plate[y + 1]
        for x = 2, SIZE - 1 do
            local change = OMEGA * ((above[x] + below[x] + row[x - 1] + row[x + 1]) / 4 - row[x])
            row[x] = row[x] + change
            if math.abs(change) > largest then largest = math.abs(change) end
        end
    end
    return largest
end

local sweeps, middle = 0, 0
for round = 1, math.ceil(2 * scale) do
    local plate = new_plate(100.0 + round)
    repeat sweeps = sweeps + 1 until sweep(plate) < 0.04
    middle = middle + plate[30][60]
end
print(string.format("%d %.6f", sweeps, middle))
