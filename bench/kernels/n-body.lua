-- A star and six planets under gravity, stepped in time. Prints the energy before and after.
local scale = tonumber(arg[1]) or 1
local sqrt = math.sqrt

local bodies = { { x = 0.0, y = 0.0, z = 0.0, vx = 0.0, vy = 0.0, vz = 0.0, mass = 40.0 } }
for i = 1, 6 do
    local radius, angle = 1.7 ^ i, 2.4 * i
    local speed = sqrt(bodies[1].mass / radius)
    bodies[#bodies + 1] = {
        x = radius * math.cos(angle), y = radius * math.sin(angle), z = 0.02 * i,
        vx = -speed * math.sin(angle), vy = speed * math.cos(angle), vz = 0.0, mass = 0.001 * i,
    }
end

local function advance(dt)
    for i = 1, #bodies do
        local a = bodies[i]
        for j = i + 1, #bodies do
            local b = bodies[j]
            local dx, dy, dz = b.x - a.x, b.y - a.y, b.z - a.z
            local squared = dx * dx + dy * dy + dz * dz
            local pull = dt / (squared * sqrt(squared))
            a.vx = a.vx + dx * b.mass * pull
            a.vy = a.vy + dy * b.mass * pull
            a.vz = a.vz + dz * b.mass * pull
            b.vx = b.vx - dx * a.mass * pull
            b.vy = b.vy - dy * a.mass * pull
            b.vz = b.vz - dz * a.mass * pull
        end
    end
    for _, body in ipairs(bodies) do
        body.x = body.x + dt * body.vx
        body.y = body.y + dt * body.vy
        body.z = body.z + dt * body.vz
    end
end

local function energy()
    local total = 0
    for i, a in ipairs(bodies) do
        total = total + 0.5 * a.mass * (a.vx ^ 2 + a.vy ^ 2 + a.vz ^ 2)
        for j = i + 1, #bodies do
            local b = bodies[j]
            total = total - a.mass * b.mass / sqrt((a.x - b.x) ^ 2 + (a.y - b.y) ^ 2 + (a.z - b.z) ^ 2)
        end
    end
    return total
end

local before = energy()
for _ = 1, 150000 * scale do advance(0.001) end
print(string.format("%.7f %.7f", before, energy()))
