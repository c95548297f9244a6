-- Finalizers run once, newest first, on objects that are whole again while they run.
local in_both_modes = require "_in_both_modes"
in_both_modes(function()
    local order, held = {}, {}
    for i = 1, 4 do held[i] = setmetatable({ i }, { __gc = function(o) order[#order + 1] = o[1] end }) end
    held = nil
    collectgarbage()
    collectgarbage()
    return table.concat(order, " ")
end)
-- expect: incremental	4 3 2 1
-- expect: generational	4 3 2 1
in_both_modes(function()
    local values, keys = setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" })
    local revived, in_values, in_keys
    local function make()
        local object = setmetatable({ child = { "intact" } }, {
            __gc = function(o) revived, in_values, in_keys = o, values[1], keys[o] end,
        })
        values[1], keys[object] = object, "property"
    end
    make()
    collectgarbage()
    collectgarbage()
    local text = revived.child[1]
    revived = nil
    collectgarbage()
    return text, in_values, in_keys, revived, next(keys)
end)
-- expect: incremental	intact	nil	property	nil	nil
-- expect: generational	intact	nil	property	nil	nil
in_both_modes(function()
    local runs, late_runs, meta = 0, 0, {}
    local function make()
        local late = setmetatable({}, {})
        getmetatable(late).__gc = function() late_runs = late_runs + 1 end
        setmetatable({}, meta)
    end
    function meta.__gc(object)
        runs = runs + 1
        if runs < 3 then setmetatable(object, meta) end
    end
    make()
    for _ = 1, 5 do collectgarbage() end
    return runs, late_runs
end)
-- expect: incremental	3	0
-- expect: generational	3	0
in_both_modes(function()
    setmetatable({}, { __gc = function() error("only a warning") end })
    setmetatable({}, { __gc = true })
    return pcall(collectgarbage)
end)
-- expect: incremental	true	0
-- expect: generational	true	0
