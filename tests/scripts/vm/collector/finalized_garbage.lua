-- What is kept only until its owner is finalized does not count as live, or each cycle would wait longer than the last.
-- skip collect: measures how far the heap grows between collections
-- skip sample: likewise, over many of them
-- skip lua5.4: it counts them, and its heap goes on growing
local live = {}
for i = 1, 20000 do live[i] = { i } end
local finalized = { __gc = function() end }
local payloads = {
    function() return ("x"):rep(20000) end,
    function() return { table.unpack(live, 1, 1000) } end,
}
require "_in_both_modes"(function()
    collectgarbage()
    collectgarbage()
    local start, peak = collectgarbage("count"), 0
    for _, make in ipairs(payloads) do
        for _ = 1, 4000 do
            setmetatable({ make() }, finalized)
            peak = math.max(peak, collectgarbage("count"))
        end
    end
    return peak < 4 * start
end)
-- expect: incremental	true
-- expect: generational	true
