-- The interpreter runs some library calls by a shortcut, but not when pcall makes them. Both ways must agree.
local sealed = setmetatable({}, { __metatable = "sealed" })
local values = table.pack(nil, false, 0, 1, 2, -1, -3, 65, 256, math.mininteger, 1.0, -0.0, 2.5, -2.5, 2.0 ^ 63, 0 / 0,
    "", "A", "abc", " 7 ", {}, { 1, 2 }, sealed)
local is_light = os.getenv "KEEP_LIGHT"
if is_light then values = table.pack("abc") end
local functions = { assert, getmetatable, next, rawequal, rawget, rawlen, tonumber, tostring, type, string.byte,
    string.char, string.len, string.sub }
for name, entry in pairs(math) do
    if type(entry) == "function" and name ~= "randomseed" then functions[#functions + 1] = entry end
end

local function describe(succeeded, ...)
    local results = table.pack(...)
    for index = 1, results.n do
        local result = results[index]
        results[index] = result ~= result and "nan" or type(result) .. tostring(result)
    end
    return succeeded and table.concat(results, " ") or "failed"
end
local function keep_all(call, ...) return call(...) end
local function keep_first(call, ...) return (call(...)) end

local count = 0
local function compare(call, ...)
    local function outcome(...)
        math.randomseed(1)
        return pcall(...)
    end
    local succeeded, first = outcome(call, ...)
    assert(describe(outcome(keep_all, call, ...)) == describe(outcome(call, ...)))
    assert(describe(outcome(keep_first, call, ...)) == describe(succeeded, first))
    count = count + 1
end
for _, call in ipairs(functions) do
    compare(call)
    for first = 1, values.n do
        compare(call, values[first])
        for second = 1, values.n do compare(call, values[first], values[second]) end
        compare(call, "abc", values[first], values[first])
        compare(call, 2, 1.5, values[first])
    end
end
print(count > (is_light and 150 or 20000)) -- expect: true

local list = { 1, nil, nil }
print(select("#", table.insert(list, 2)), (table.insert(list, 3)), table.remove(list), #list) -- expect: 0	nil	3	2
