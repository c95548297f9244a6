-- A vector class with operators, which moves a hanging chain of springs.
local scale = tonumber(arg[1]) or 1

local Vector = {}
Vector.__index = Vector

function Vector.new(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end
function Vector.__add(a, b) return Vector.new(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return Vector.new(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector.__unm(a) return Vector.new(-a.x, -a.y, -a.z) end
function Vector.__div(a, divisor) return a * (1 / divisor) end

function Vector.__mul(a, b)
    if type(a) == "number" then a, b = b, a end
    return Vector.new(a.x * b, a.y * b, a.z * b)
end

function Vector:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
function Vector:length() return math.sqrt(self:dot(self)) end

local GRAVITY, STIFFNESS, DRAG, DT = Vector.new(0.0, -9.8, 0.0), 400, 0.3, 0.005

local function spring_force(from, to)
    local offset = to.position - from.position
    local length = offset:length()
    return offset / length * (STIFFNESS * (length - 1))
end

local links = {}
for i = 1, 30 do
    links[i] = { position = Vector.new(i * 0.8, 0.0, i * 0.6), velocity = Vector.new(0.0, 0.0, 0.0) }
end
for _ = 1, 5000 * scale do
    for i = 2, #links do
        local link = links[i]
        local force = GRAVITY + spring_force(link, links[i - 1]) + DRAG * -link.velocity
        if i < #links then force = force + spring_force(link, links[i + 1]) end
        link.velocity = link.velocity + force * DT
    end
    for _, link in ipairs(links) do link.position = link.position + link.velocity * DT end
end
local tip = links[#links].position
print(string.format("%.4f %.4f %.4f", tip.x, tip.y, tip.z))
