-- Whatever fits in lua5.4's registers compiles, although a record evaluates its fields into registers of their own.
local function list(count, format)
  local items = {}
  for index = 1, count do items[index] = format:gsub("#", index) end
  return table.concat(items, ", ")
end

local wide_call = "select('#', " .. list(245, "#") .. ")"
local record = assert(load("return { " .. list(31, "f# = #") .. ", last = " .. wide_call .. " }"))()
print(record.f1, record.f31, record.last) -- expect: 1	31	245

local nested = "'core'"
for _ = 1, 20 do nested = "{ " .. list(20, "f# = #") .. ", inner = " .. nested .. " }" end
record = assert(load("local " .. list(200, "v#") .. " return " .. nested))()
for _ = 1, 20 do record = record.f20 == 20 and record.inner end
print(record) -- expect: core

print(select("#", assert(load("return " .. list(254, "#")))())) -- expect: 254
print(load("return " .. list(255, "#"), "=wide")) -- expect: nil	wide:1: function or expression needs too many registers near <eof>
print(load("local " .. list(201, "v#"), "=many")) -- expect: nil	many:1: too many local variables (limit is 200) in main function near <eof>

-- The message gives the token at which the registers ran out.
local function failure(template)
  local _, problem = load(template:gsub("@", (list(300, "a#"):gsub(" ", "\n"))), "=wide")
  return (problem:gsub("function or expression needs too many registers ", ""))
end
print(failure("f(@)"), failure("o:f(1, g(@))")) -- expect: wide:255: near 'a255'	wide:252: near 'a252'
print(failure("return @"), failure("t[k] = { 1, x .. f(@) }")) -- expect: wide:256: near 'a256'	wide:250: near 'a250'
