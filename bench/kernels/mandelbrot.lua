-- Counts the steps to escape for each pixel of the Mandelbrot set.
local scale = tonumber(arg[1]) or 1
local size = math.ceil(700 * math.sqrt(scale))
local MOST_STEPS = 120

local function steps_to_escape(real, imaginary)
    local x, y, steps = 0, 0, 0
    while steps < MOST_STEPS and x * x + y * y <= 4 do
        x, y = x * x - y * y + real, 2 * x * y + imaginary
        steps = steps + 1
    end
    return steps
end

local inside, total = 0, 0
for row = 1, size do
    for column = 1, size do
        local steps = steps_to_escape(2.5 * column / size - 2, 2.5 * row / size - 1.25)
        total = total + steps
        if steps == MOST_STEPS then inside = inside + 1 end
    end
end
print(inside, total)
