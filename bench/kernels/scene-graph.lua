-- A tree of animated nodes, three levels of inheritance deep: each frame updates transforms and gathers bounds.
local scale = tonumber(arg[1]) or 1

local Object = {}
Object.__index = Object

function Object:extend()
    local class = setmetatable({ super = self }, self)
    class.__index = class
    return class
end

function Object:new(...)
    local object = setmetatable({}, self)
    object:init(...)
    return object
end

local Transform = Object:extend()

function Transform:init(x, y)
    self.x, self.y = x, y
    self.cos, self.sin = 1.0, 0.0
end

function Transform:set_angle(angle) self.cos, self.sin = math.cos(angle), math.sin(angle) end
function Transform:apply(x, y) return self.x + self.cos * x - self.sin * y, self.y + self.sin * x + self.cos * y end

function Transform:combine(outer, inner)
    self.x, self.y = outer:apply(inner.x, inner.y)
    self.cos = outer.cos * inner.cos - outer.sin * inner.sin
    self.sin = outer.sin * inner.cos + outer.cos * inner.sin
end

local Bounds = Object:extend()

function Bounds:init() self.left, self.right, self.bottom, self.top = math.huge, -math.huge, math.huge, -math.huge end
function Bounds:area() return (self.right - self.left) * (self.top - self.bottom) end

function Bounds:include(x, y)
    self.left, self.right = math.min(self.left, x), math.max(self.right, x)
    self.bottom, self.top = math.min(self.bottom, y), math.max(self.top, y)
end

local Node = Object:extend()

function Node:init(x, y)
    self.transform = Transform:new(x, y)
    self.world = Transform:new(0.0, 0.0)
    self.children = {}
end

function Node:add(child) table.insert(self.children, child) end

function Node:update(time, outer)
    self.world:combine(outer, self.transform)
    for _, child in ipairs(self.children) do child:update(time, self.world) end
end

function Node:measure(bounds)
    for _, child in ipairs(self.children) do child:measure(bounds) end
end

local Spinner = Node:extend()

function Spinner:init(x, y, speed)
    Spinner.super.init(self, x, y)
    self.speed = speed
end

function Spinner:update(time, outer)
    self.transform:set_angle(self.speed * time)
    Spinner.super.update(self, time, outer)
end

local Shape = Node:extend()

function Shape:init(x, y, size)
    Shape.super.init(self, x, y)
    self.size = size
end

local Circle = Shape:extend()

function Circle:measure(bounds)
    bounds:include(self.world.x - self.size, self.world.y - self.size)
    bounds:include(self.world.x + self.size, self.world.y + self.size)
end

local Triangle = Shape:extend()

function Triangle:measure(bounds)
    bounds:include(self.world:apply(0, self.size))
    bounds:include(self.world:apply(-self.size, 0))
    bounds:include(self.world:apply(self.size, 0))
end

local function build(depth, index)
    if depth == 0 then return (index % 2 == 0 and Circle or Triangle):new(index / 2, 1.0, index / 4) end
    local node = index % 3 == 0 and Node:new(depth * 2.5, 0.0) or Spinner:new(0.0, depth * 1.5, index / 10)
    for i = 1, 4 do node:add(build(depth - 1, i)) end
    return node
end

local root, origin, area = build(4, 1), Transform:new(0.0, 0.0), 0
for frame = 1, 2500 * scale do
    root:update(frame / 60, origin)
    local bounds = Bounds:new()
    root:measure(bounds)
    area = area + bounds:area()
end
print(string.format("%.2f", area))
