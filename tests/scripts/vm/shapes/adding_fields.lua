-- A site that has learnt to add a field still notices __newindex, and tables that branch stay apart.
local warm = require "_warm"
local meta = {}
local function make(value)
    local object = setmetatable({}, meta)
    object.a = value
    object.b = 2
    return object
end
print(warm(make, 1).a, make(nil).a, next(make(nil))) -- expect: 1	nil	b	2
meta.__newindex = function(t, key, value) rawset(t, key, value * 10) end
print(make(1).a, make(1).b) -- expect: 10	20
meta.__newindex = nil
print(make(1).b) -- expect: 2
local branches, sum = {}, 0
for i = 1, 300 do
    branches[i] = make(i)
    branches[i]["only" .. i] = i
    branches[i].last = 1
end
for i, branch in ipairs(branches) do
    assert(branch["only" .. i + 1] == nil)
    sum = sum + branch.a + branch["only" .. i] + branch.last
end
print(sum) -- expect: 90600
