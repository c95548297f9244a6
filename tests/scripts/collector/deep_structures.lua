-- Marking needs no C stack in proportion to the depth of the data.
-- skip stress: keeps hundreds of thousands of objects
require "_in_both_modes"(function()
    local list, chain, classes = nil, nil, {}
    for _ = 1, 200000 do
        local previous = chain
        list, chain, classes = { list }, function() return previous end, setmetatable({}, classes)
    end
    collectgarbage()
    local length = 0
    while list do length, list, chain, classes = length + 1, list[1], chain(), getmetatable(classes) end
    return length, chain, getmetatable(classes)
end)
-- expect: incremental	200000	nil	nil
-- expect: generational	200000	nil	nil
