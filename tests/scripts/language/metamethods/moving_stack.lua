-- A metamethod may grow and move the stack; its result still reaches the right variable.
-- skip lua5.4: 5.4.4 crashes when __concat moves the stack
local depth = 0
local function dig(levels) return levels == 0 and 0 or 1 + dig(levels - 1) end
local function deep()
    depth = depth + 1
    return dig(300) + depth
end
local object = setmetatable({}, {
    __index = deep, __newindex = deep, __add = deep, __unm = deep, __len = deep, __concat = deep, __lt = deep,
    __eq = deep, __call = deep, __close = deep,
})
for _, expression in ipairs { "o.x", "o[1]", "o + 1", "-o", "#o", "1 .. o .. 2", "o < 1", "o == {}", "o()" } do
    local body = load("local o, before = ..., 'before'; local result = " .. expression .. "; return before, result")
    print(coroutine.wrap(body)(object))
end
-- expect: before	301
-- expect: before	302
-- expect: before	303
-- expect: before	304
-- expect: before	305
-- expect: before	1306
-- expect: before	true
-- expect: before	true
-- expect: before	309
print(coroutine.wrap(function(...)
    local guard <close> = object
    object.field = 1
    return ...
end)("kept", "too")) -- expect: kept	too
