-- Balls that bounce off the walls of a box and off each other.
local scale = tonumber(arg[1]) or 1
local WIDTH, HEIGHT = 400, 300

local seed = 7
local function random()
    seed = seed * 16807 % 2147483647
    return seed / 2147483647
end

local Ball = {}
Ball.__index = Ball

function Ball.new()
    local self = setmetatable({}, Ball)
    self.x, self.y = random() * WIDTH, random() * HEIGHT
    self.vx, self.vy = random() * 6 - 3, random() * 6 - 3
    self.radius = 4 + random() * 6
    self.bounces = 0
    return self
end

function Ball:move()
    self.x, self.y = self.x + self.vx, self.y + self.vy
    if self.x < 0 and self.vx < 0 or self.x > WIDTH and self.vx > 0 then
        self.vx, self.bounces = -self.vx, self.bounces + 1
    end
    if self.y < 0 and self.vy < 0 or self.y > HEIGHT and self.vy > 0 then
        self.vy, self.bounces = -self.vy, self.bounces + 1
    end
end

function Ball:touches(other)
    local dx, dy, reach = other.x - self.x, other.y - self.y, self.radius + other.radius
    return dx * dx + dy * dy < reach * reach
end

function Ball:collide(other)
    local dx, dy = other.x - self.x, other.y - self.y
    local approach = ((self.vx - other.vx) * dx + (self.vy - other.vy) * dy) / (dx * dx + dy * dy)
    if approach <= 0 then return false end
    self.vx, self.vy = self.vx - approach * dx, self.vy - approach * dy
    other.vx, other.vy = other.vx + approach * dx, other.vy + approach * dy
    return true
end

local balls, collisions, bounces = {}, 0, 0
for i = 1, 40 do balls[i] = Ball.new() end
for _ = 1, 10000 * scale do
    for i, ball in ipairs(balls) do
        ball:move()
        for j = 1, i - 1 do
            if ball:touches(balls[j]) and ball:collide(balls[j]) then collisions = collisions + 1 end
        end
    end
end
for _, ball in ipairs(balls) do bounces = bounces + ball.bounces end
print(collisions, bounces)
