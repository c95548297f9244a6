-- Makes the seeded records that the dkjson and Penlight programs work on: about 330 bytes of JSON each.
local seed = 7
local function random(limit)
    seed = seed * 48271 % 2147483647
    return seed % limit + 1
end

-- Never a whole number, which LuaJIT would print without its ".0".
local function fraction(limit, denominator)
    return (2 * random(limit) - 1) / denominator
end

local cities = { "København", "Uraniborg", "Praha", "Wittenberg", "Rostock", "東京" }

---@param count integer
---@return table[]
return function(count)
    local records = {}
    for id = 1, count do
        records[id] = {
            id = id,
            name = ("Observer %05d"):format(random(99999)),
            active = random(3) == 1,
            city = cities[random(#cities)],
            note = 'Saw "a new star"\tin C:\\sky\nand kept watch for ' .. random(500) .. " nights",
            position = { latitude = fraction(9000, 128) - 70, longitude = fraction(18000, 128) - 140 },
            readings = { random(1000), fraction(500, 8), -random(1000), random(1000000) * 1000003 },
            visits = { { year = 1570 + random(30), days = random(90) }, { year = 1570 + random(30), days = 1 } },
        }
    end
    return records
end
