-- collectgarbage switches modes, stops, steps, and counts what is live.
collectgarbage("incremental")
print(collectgarbage("generational"), collectgarbage("generational"), collectgarbage("incremental"))
-- expect: incremental	generational	generational
require "_in_both_modes"(function()
    collectgarbage()
    local before = collectgarbage("count")
    collectgarbage("stop")
    for _ = 1, 20000 do local _ = {} end
    local grew, running = collectgarbage("count") > before + 300, collectgarbage("isrunning")
    collectgarbage("restart")
    collectgarbage()
    return grew, running, collectgarbage("isrunning"), collectgarbage("count") < before + 16
end)
-- expect: incremental	true	false	true	true
-- expect: generational	true	false	true	true
collectgarbage("incremental")
local witness = setmetatable({ {} }, { __mode = "v" })
for _ = 1, 2 do repeat until collectgarbage("step") end
print(witness[1]) -- expect: nil
print(pcall(collectgarbage, "sweep"))
-- expect: false	bad argument #1 to 'collectgarbage' (invalid option 'sweep')
