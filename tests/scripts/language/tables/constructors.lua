-- Fields are evaluated in order; list items win over explicit indices, and later names over earlier ones.
local count = 0
local function tick() count = count + 1; return count end
local mixed = { tick(), x = tick(), [tick()] = tick(); tick(), }
print(mixed[1], mixed.x, mixed[3], mixed[2]) -- expect: 1	2	4	5
print(({ "item", [1] = "index" })[1], ({ [1] = "index", "item" })[1], ({ a = 1, a = 2 }).a, ({ a = 1, a = nil }).a)
-- expect: item	item	2	nil
print(next { a = nil, b = nil }, next { nil, nil }) -- expect: nil	nil
local function make(value) return { first = value, second = value and {}, value } end
local a, b = make(1), make(1)
a.first = 2
print(b.first, a.second == b.second, next(make(nil))) -- expect: 1	false	nil
print(#{ 1, nil, 3 }, #{ nil, nil, 3 }, #{ 1, 2, nil }, #{ n = 1 }, #{ table.unpack({ 1, nil, 3 }, 1, 3) })
-- expect: 3	3	2	0	3
