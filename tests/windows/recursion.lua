-- Each way of nesting C calls meets its limit before the stack's end, even with the deepest work at each level.
local function nested(opening, middle, closing, depth) return opening:rep(depth) .. middle .. closing:rep(depth) end

local sources = {
    "return " .. nested("(", "1", ")", 300),
    "return " .. nested("{", "", "}", 190),
    "return " .. nested("f(a.b[", "1", "])", 90),
    "return " .. nested("function() return ", "1", " end", 95),
    nested("if x then ", "", " end", 190),
}

local function work()
    for _, source in ipairs(sources) do load(source) end
    pcall(string.match, ("a"):rep(300), ("a?"):rep(300))
end

local ways = {
    function(again) string.gsub("x", "x", again) end,
    function(again) string.format("%s", setmetatable({}, { __tostring = again })) end,
    function(again) table.sort({ 1, 2 }, again) end,
    function(again) table.concat(setmetatable({}, { __index = again }), "", 1, 1) end,
    function(again) assert(load(again)) end,
    function(again) coroutine.wrap(string.gsub)("x", "x", again) end,
}

for _, way in ipairs(ways) do
    local depth = 0
    local function again()
        depth = depth + 1
        if depth % 16 == 0 or depth > 180 then work() end
        way(again)
    end
    local _, message = pcall(again)
    assert(depth > 50 and message:match "stack overflow", message)
end

print "done"
