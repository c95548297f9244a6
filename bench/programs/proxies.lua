-- Metamethods that are functions: properties, change tracking, defaults, memoizing and callable objects.
local scale = tonumber(arg[1]) or 1

local Rectangle = { getters = {}, methods = {} }
function Rectangle.getters.area(self) return self.width * self.height end
function Rectangle.methods:grow(amount) self.width = self.width + amount end

function Rectangle.__index(self, key)
    local getter = Rectangle.getters[key]
    if getter then return getter(self) end
    return Rectangle.methods[key]
end

function Rectangle.__lt(a, b) return a.area < b.area end
function Rectangle.__eq(a, b) return a.area == b.area end

setmetatable(Rectangle, {
    __call = function(class, width, height) return setmetatable({ width = width, height = height }, class) end,
})

local changes = 0
local function observed(state)
    return setmetatable({}, {
        __index = state,
        __newindex = function(_, key, value)
            if rawget(state, key) ~= value then changes = changes + 1 end
            rawset(state, key, value)
        end,
    })
end

local function memoized(compute)
    return setmetatable({}, {
        __index = function(cache, key)
            cache[key] = compute(key)
            return cache[key]
        end,
    })
end

local total = 0
for _ = 1, 160 * scale do
    local model = observed({ score = 0, level = 1 })
    local squares = memoized(function(n) return n * n end)
    local largest = Rectangle(1, 1)
    for i = 1, 2000 do
        local candidate = Rectangle(i % 13, i % 7)
        candidate:grow(1)
        if largest < candidate or largest == candidate then largest = candidate end
        model.score = model.score + squares[i % 50]
        model.level = i % 2
    end
    total = total + model.score + largest.area
end
print(total, changes)
