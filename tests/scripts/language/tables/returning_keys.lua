-- Object keys that are removed, seen by a collection and added again stay reachable while other keys are evicted.
local rounds = os.getenv "KEEP_LIGHT" and 3 or 300
local keys, seed, lost = {}, 1, 0
local function pick(count)
    seed = seed * 48271 % 2147483647
    return seed % count + 1
end
for _ = 1, rounds do
    for i = 1, 60 do keys[i] = i % 2 == 0 and {} or "k" .. pick(1000) .. "." .. i end
    local set, model = {}, {}
    for step = 1, 400 do
        local index = pick(#keys)
        model[index] = pick(3) > 1
        set[keys[index]] = model[index] or nil
        if step % 8 == 0 then
            collectgarbage()
            for i, key in ipairs(keys) do lost = lost + (model[i] and not set[key] and 1 or 0) end
        end
    end
end
print(lost) -- expect: 0
