-- Random stores and removals leave a table agreeing with two plain lists.
local keys = { true, 0, -1, 0.5, 1 << 40, print, ("long"):rep(20) }
for i = 1, 70 do
    keys[#keys + 1] = i
    keys[#keys + 1] = "field" .. i
end
local seed, checks = 11, 0
local function random(limit)
    seed = seed * 48271 % 2147483647
    return seed % limit + 1
end
local rounds = os.getenv "KEEP_LIGHT" and 8 or 40
for round = 1, rounds do
    local t, values, range = {}, {}, random(#keys)
    for i = 1, #keys do values[i] = false end
    for step = 1, 400 do
        local slot = random(range)
        values[slot] = random(round % 4 + 2) > 1 and step
        t[keys[slot]] = values[slot] or nil
    end
    local balance = 0
    for slot, key in ipairs(keys) do
        assert(t[key] == (values[slot] or nil))
        balance = balance + (values[slot] or 0)
    end
    for _, value in pairs(t) do balance = balance - value end
    if balance == 0 then checks = checks + 1 end
end
print(checks == rounds) -- expect: true
