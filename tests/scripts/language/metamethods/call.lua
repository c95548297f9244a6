-- __call puts the object before the arguments, also through a chain, pcall and other metamethods.
local function count(...) return select("#", ...), (select(-1, ...)) end
local callable = setmetatable({}, { __call = count })
print(callable(1, nil, "last")) -- expect: 4	last
local chain = callable
for _ = 1, 10 do chain = setmetatable({}, { __call = chain }) end
print(chain("last")) -- expect: 12	last
print(pcall(chain, "protected")) -- expect: true	12	protected
print(({ method = callable }):method("argument")) -- expect: 3	argument
print(setmetatable({}, { __add = callable }) + 1) -- expect: 3
print(pcall(setmetatable({}, { __call = 5 }))) -- expect: false	attempt to call a number value
