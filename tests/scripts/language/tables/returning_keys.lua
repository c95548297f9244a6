-- A new key may get the address of a removed one that was collected, and stays reachable while others are evicted.
local rounds = os.getenv "KEEP_LIGHT" and 3 or 4000
local seed, serial, lost = 1, 0, 0
local function pick(count)
    seed = seed * 48271 % 2147483647
    return seed % count + 1
end
for _ = 1, rounds do
    local set, keys = { [0] = 0 }, {}
    for step = 1, 100 do
        local index = pick(11)
        if keys[index] then set[keys[index]] = nil end
        keys[index] = nil
        if step % 2 == 0 then collectgarbage "step" end
        serial = serial + 1
        keys[index] = "k" .. serial
        set[keys[index]] = true
        for _, key in pairs(keys) do lost = lost + (set[key] and 0 or 1) end
    end
end
print(lost) -- expect: 0
