-- Marking needs no C stack in proportion to the depth of the data.
local depth = os.getenv "KEEP_LIGHT" and 50 or 200000
require "_in_both_modes"(function()
    local list, chain, classes = nil, nil, {}
    for _ = 1, depth do
        local previous = chain
        list, chain, classes = { list }, function() return previous end, setmetatable({}, classes)
    end
    collectgarbage()
    local length = 0
    while list do length, list, chain, classes = length + 1, list[1], chain(), getmetatable(classes) end
    return length == depth, chain, getmetatable(classes)
end)
-- expect: incremental	true	nil	nil
-- expect: generational	true	nil	nil
