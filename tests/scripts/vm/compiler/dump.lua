-- A dumped chunk runs as its source did, and any damage to it is noticed.
-- skip lua5.4: its chunks have no checksum
local source = [[
  local long, scale = ("x"):rep(2) .. "0123456789012345678901234567890123456789012", -1.5
  local function make(...) return { id = 1 << 40, name = long, ... }, { left = 1, right = { 2, 3 } } end
  local total = 0
  for index = 10, 1, -3 do total = total + index * scale end
  for _, value in ipairs(make(1, 2)) do total = total + value end
  return total, make().id, #make().name, select(2, make()).right[2], math.mininteger // 1
]]
local original = assert(load(source, "=sample"))
local fresh = string.dump(original)
print(original()) -- expect: -30.0	1099511627776	45	3	-9223372036854775808
print(assert(load(fresh))()) -- expect: -30.0	1099511627776	45	3	-9223372036854775808
print(assert(load(string.dump(original, true)))()) -- expect: -30.0	1099511627776	45	3	-9223372036854775808
print(string.dump(assert(load(fresh))) == fresh) -- expect: true

local accepted, not_truncated = 0, 0
for position = 1, #fresh, os.getenv "KEEP_LIGHT" and 23 or 1 do
  for _, bit in ipairs { 1, 16, 128 } do
    local damaged = fresh:sub(1, position - 1) .. string.char(fresh:byte(position) ~ bit) .. fresh:sub(position + 1)
    if load(damaged, "=damaged", "b") then accepted = accepted + 1 end
  end
  local _, message = load(fresh:sub(1, position), "=cut")
  if position < #fresh and message ~= "cut: bad binary format (truncated chunk)" then not_truncated = position end
end
print(accepted, not_truncated) -- expect: 0	0
print(assert(load(fresh .. "\0padding"))() == original()) -- expect: true

local header = fresh:sub(1, 31)
print(select(2, load(header .. "\1\x87=stdin\x80\x80\0\1\2", "@app.luac")))
-- expect: app.luac: bad binary format (truncated chunk)
print(select(2, load(fresh:sub(1, 38) .. "\9" .. fresh:sub(40), "=later")))
-- expect: later: bad binary format (chunk format 9, but this Tycho reads format 1; load the source instead)
