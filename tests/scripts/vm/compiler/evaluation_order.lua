-- Where the manual leaves the order open, programs still lean on what lua5.4 does.
local old, new = { "old", x = "old" }, { "new", x = "new" }
local held = old
local function swap() held = new return 1 end
local function reset(value) held, old.y, new.y = old, nil, nil return value end

print(reset((function() return held[swap()] end)())) -- expect: new
print(reset((function() return (held)[swap()] end)())) -- expect: old
print(reset((function() return held.x .. swap() end)())) -- expect: old1
print(reset((function() held.y = swap() return new.y end)())) -- expect: 1
print(reset((function() held.y, held = 1, new return old.y end)())) -- expect: 1

local index, items = 1, {}
items[index], index, items[index] = "first", 2, "third"
print(items[1], items[2], index) -- expect: first	nil	2

local count = 1
local function bump() count = count + 10 return 0 end
print(count + bump(), ({ count, bump() })[1], count .. bump()) -- expect: 11	11	210

print(({ [1] = "key", "item" })[1], ({ "item", [1] = "key" })[1], ({ x = 1, x = 2 }).x) -- expect: item	item	2
print(load("return ({" .. ("'item', "):rep(50) .. "[1] = 'key'})[1]")()) -- expect: key
