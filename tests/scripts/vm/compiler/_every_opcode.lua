local i, s, t = ...
local f, out = i / 2, {}
local function add(...) for n = 1, select("#", ...) do out[#out + 1] = tostring((select(n, ...))) end end
add(i + i, i - i, i * i, i % i, i ^ i, i / i, i // i, i & i, i | i, i ~ i, i << i, i >> i, -i, ~i, not i, #s)
add(i + 1, i - 1, 2 * i, i % 2, i ^ 2, i / 2, i // 2, i & 1, i | 4, i ~ 1, i << 2, i >> 1)
add(f + .5, f - .5, f * 1.5, f / .5, 1 - f, 3 / f, .5 - f, 4.5 / f, s .. i, 1 << 40, nil, false)
local function test(a, b)
  local n = 0
  if a then n = n + 1 end if a == b then n = n + 2 end if a < b then n = n + 4 end if a <= b then n = n + 8 end
  if a == nil then n = 0 end if a == "s" then n = 0 end if a == 3 then n = n + 16 end
  if a < 3 and a <= 2 and a > 0 and a >= 1 and a < 2.5 and a <= 2.5 and a > .5 and a >= .5 then n = n + 32 end
  if a > 9 or a >= 9 or a < 0 or a <= 0 or a > 9.5 or a >= 9.5 or a < .5 or a <= .5 then n = 0 end
  add(n, a == b, a < b, a <= b, a == nil, a == "s", a == 3, a and b, a or b)
  if not a then return elseif a > 2 then n = -n else add(a <= 2.5) end
  return n
end
test(2, 3) test(3, 3)
local record, p, q = { x = i, y = { 1, s } }
function record:bump(...) t.hits, q, counter = t.seed, self.x, (counter or 0) + 1 return add(...) end
local function two() do local _ <close> = nil end return q, counter end
local function last() return tostring(t.hits) end
record.x, record[1], record[s], record[i] = 7, s, 1.5, true
record[f] = false
record:bump(record[1], record[s], record[i], record[f], p, #record.y)
for n = 5, 1, -2 do add(n) end
for _, value in ipairs { two() } do add(value) end
add(last(), debug.getinfo(1, "l").currentline)
return table.concat(out, " ")
