-- Floating-point work on record fields: particles joined by springs and pushed apart by their charge.
local scale = tonumber(arg[1]) or 1
local sqrt = math.sqrt

local particles, springs = {}, {}
for i = 1, 24 do
    local x, y = math.cos(i) * i, math.sin(i) * i
    particles[i] = { x = x, y = y, z = i / 4, vx = 0.0, vy = 0.0, vz = 0.0, mass = 1 + i % 3 }
    if i > 1 then springs[#springs + 1] = { a = particles[i - 1], b = particles[i], length = 2.5 } end
end

local function push(a, b, dx, dy, dz, impulse)
    local on_a, on_b = impulse / a.mass, impulse / b.mass
    a.vx, a.vy, a.vz = a.vx + dx * on_a, a.vy + dy * on_a, a.vz + dz * on_a
    b.vx, b.vy, b.vz = b.vx - dx * on_b, b.vy - dy * on_b, b.vz - dz * on_b
end

local function step(dt)
    for i = 1, #particles do
        local a = particles[i]
        for j = i + 1, #particles do
            local b = particles[j]
            local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
            local squared = dx * dx + dy * dy + dz * dz + 0.01
            push(a, b, dx, dy, dz, dt / (squared * sqrt(squared)))
        end
    end
    for _, spring in ipairs(springs) do
        local a, b = spring.a, spring.b
        local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
        local distance = sqrt(dx ^ 2 + dy ^ 2 + dz ^ 2)
        push(a, b, dx, dy, dz, (spring.length - distance) / distance * dt)
    end
    for _, p in ipairs(particles) do
        p.vx, p.vy, p.vz = p.vx * 0.98, p.vy * 0.98, p.vz * 0.98
        p.x, p.y, p.z = p.x + p.vx * dt, p.y + p.vy * dt, p.z + p.vz * dt
    end
end

for _ = 1, 4000 * scale do step(0.02) end
print(string.format("%.3f %.3f %.3f", particles[1].x, particles[12].y, particles[24].z))
