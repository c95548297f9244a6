-- usage: compared.lua ROUNDS PARSE_WORK. About a second of mixed work at 1,400 rounds.
local rounds, parse_work = math.floor(tonumber(arg[1])), tonumber(arg[2])

local function parse(count)
  local sum = 0
  for i = 1, count do sum = sum + (i * 7) % 13 end
  return sum
end

local function render(count)
  local parts = {}
  for i = 1, count do parts[i] = string.format("%d:%s", i, "item") end
  return table.concat(parts)
end

local function simulate(count)
  local position = 0.5
  for i = 1, count do position = position * 0.999 + math.sin(i) end
  return position
end

local function link(count)
  local list
  for i = 1, count do list = { next = list, value = i } end
  return list
end

-- Many small functions are many chances of a false alarm.
local rules = {}
for i = 1, 60 do
  local source = "local function rule%d(n) local x = 0 for i = 1, n do x = x ~ i * %d end return x end return rule%d"
  rules[i] = assert(load(source:format(i, i, i), "=rules" .. i))()
end

local kept = {}
for round = 1, rounds do
  parse(math.floor(100000 * parse_work))
  kept[1] = render(2000)
  simulate(12000)
  kept[round % 10 + 2] = link(4000)
  for _, rule in ipairs(rules) do rule(1000) end
end
return #kept
