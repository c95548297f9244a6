-- A ray tracer in the style of game code: a vector class with operators, and a temporary for every result.
local scale = tonumber(arg[1]) or 1

local Vector = {}
Vector.__index = Vector

local function vector(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector.__unm(a) return vector(-a.x, -a.y, -a.z) end

function Vector.__mul(a, b)
    if type(b) == "number" then return vector(a.x * b, a.y * b, a.z * b) end
    return vector(a.x * b.x, a.y * b.y, a.z * b.z)
end

function Vector:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
function Vector:length() return math.sqrt(self:dot(self)) end
function Vector:unit() return self * (1 / self:length()) end

local Sphere = {}
Sphere.__index = Sphere

function Sphere.new(center, radius, color, shine)
    return setmetatable({ center = center, radius = radius, color = color, shine = shine }, Sphere)
end

function Sphere:intersect(ray)
    local offset = self.center - ray.origin
    local along = offset:dot(ray.direction)
    local gap = self.radius ^ 2 - (offset:dot(offset) - along * along)
    if along > 0 and gap >= 0 then return along - math.sqrt(gap) end
end

function Sphere:surface(point) return (point - self.center):unit(), self.color end

local Floor = { shine = 0.2, up = vector(0, 1, 0), tiles = { vector(0.9, 0.9, 0.9), vector(0.1, 0.1, 0.1) } }

function Floor:intersect(ray)
    local slope = self.up:dot(ray.direction)
    if slope < 0 then return -ray.origin.y / slope end
end

function Floor:surface(point) return self.up, self.tiles[(math.floor(point.x) + math.floor(point.z)) % 2 + 1] end

local scene = { Floor }
for i = 1, 5 do
    scene[#scene + 1] = Sphere.new(vector(i * 1.7 - 5, 0.8, 5 + i % 2 * 2), 0.8, vector(i / 5, 0.5, 1 - i / 6), i / 8)
end
local lights = {
    { position = vector(-4, 6, 0), color = vector(0.7, 0.6, 0.5) },
    { position = vector(5, 4, 2), color = vector(0.3, 0.3, 0.5) },
}

local function nearest(ray)
    local found, distance = nil, math.huge
    for _, object in ipairs(scene) do
        local hit = object:intersect(ray)
        if hit and hit > 1e-6 and hit < distance then found, distance = object, hit end
    end
    return found, distance
end

local function trace(ray, depth)
    local object, distance = nearest(ray)
    if not object then return vector(0.2, 0.3, 0.5) end
    local point = ray.origin + ray.direction * distance
    local normal, color = object:surface(point)
    local result = color * 0.1
    for _, light in ipairs(lights) do
        local toward = (light.position - point):unit()
        if not nearest({ origin = point, direction = toward }) then
            result = result + color * light.color * math.max(0, normal:dot(toward))
        end
    end
    if depth == 0 then return result end
    local bounce = ray.direction + -normal * (2 * normal:dot(ray.direction))
    return result + trace({ origin = point, direction = bounce }, depth - 1) * object.shine
end

local size, brightness = 50, 0
for frame = 1, 5 * scale do
    local eye = vector(0.013 + frame % 10 / 10, 1.5, 0.007)
    for row = 1, size do
        for column = 1, size do
            local direction = vector(column / size - 0.5, 0.3 - row / size, 1):unit()
            brightness = brightness + trace({ origin = eye, direction = direction }, 3):length()
        end
    end
end
print(string.format("%.1f", brightness))
