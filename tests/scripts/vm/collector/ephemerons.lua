-- A weak key's value lives only as long as the key is reachable from elsewhere.
local in_both_modes = require "_in_both_modes"
in_both_modes(function()
    local links = { setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" }) }
    local function build()
        local selfish, first = {}, {}
        links[1][selfish] = { selfish }
        local key = first
        for i = 1, 60 do
            links[i % 2 + 1][key] = { {} }
            key = links[i % 2 + 1][key][1]
        end
        return first
    end
    local function count()
        collectgarbage()
        local entries = 0
        for i = 1, 2 do
            for _ in pairs(links[i]) do entries = entries + 1 end
        end
        return entries
    end
    local head = build()
    local while_held = count()
    head = nil
    return while_held, count()
end)
-- expect: incremental	60	0
-- expect: generational	60	0
