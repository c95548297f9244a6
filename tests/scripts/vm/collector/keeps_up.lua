-- Each kind of garbage triggers collections by itself, so memory stays bounded.
local count = os.getenv "KEEP_LIGHT" and 24 or 200000
local makers = {
    function() return {} end,
    function(i) return "text " .. i end,
    function(i) return function() return i end end,
    function(i) return { ["key" .. i] = true } end,
    function(i) return ("x"):rep(500 + i % 100) end,
    function(i) return i % 4 == 0 and coroutine.wrap(coroutine.yield)() end,
    function(i) return i % 8 == 0 and load("return " .. i) end,
}
require "_in_both_modes"(function()
    local peak = 0
    for _, make in ipairs(makers) do
        for i = 1, count do
            make(i)
            if i % 1000 == 0 or i == count then peak = math.max(peak, collectgarbage("count")) end
        end
    end
    return peak < 6 * 1024
end)
-- expect: incremental	true
-- expect: generational	true
