-- Objects and classes with identical layouts are told apart.
local warm = require "_warm"
local function instance(label)
    local class = { name = function() return label end }
    class.__index = class
    return setmetatable({ x = 1 }, class)
end
local function call(object) return object:name() end
local function field(object) return object.name end
local cat, dog = instance("cat"), instance("dog")
print(warm(call, cat), call(dog), call(cat), warm(field, cat) == field(dog), field { x = 1 })
-- expect: cat	dog	cat	false	nil

-- A collected class must not be mistaken for a new one at the same address.
local right = 0
for i = 1, 100 do
    if warm(call, instance(i)) == i then right = right + 1 end
    collectgarbage()
end
print(right) -- expect: 100
