-- Random expressions give what a tree walk gives, with the same calls in the same order, wherever they stand.
local seed = 20
local function pick(count)
  seed = (seed * 1103515245 + 12345) % 0x80000000
  return seed // 256 % count + 1
end

local trace
local function note(value)
  trace[#trace + 1] = tostring(value)
  return value, "extra"
end

local leaves = {
  { "nil" }, { "false", false }, { "true", true }, { "0", 0 }, { "3", 3 }, { "-2", -2 }, { "64", 64 }, { "2.5", 2.5 },
  { "3.0", 3.0 }, { "'s'", "s" }, { "9007199254740993", 9007199254740993 }, { "a", 7 }, { "b", false }, { "up", 3 },
  { "t.x", 1.5 }, { "t[1]", 2 }, { "t[a]" }, { "global", "s" }, { "known", 3 }, { "(...)", 4 },
}
local operators = {
  "+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>", "..", "<", "<=", ">", ">=", "==", "~=",
}
local apply = {}
for _, operator in ipairs(operators) do apply[operator] = load("local x, y = ... return x " .. operator .. " y") end

-- Returns the source of an expression, and a function that evaluates it.
local function generate(depth)
  local choice = depth == 0 and 1 or pick(10)
  if choice == 1 then
    local leaf = leaves[pick(#leaves)]
    return "(" .. leaf[1] .. ")", function() return leaf[2] end
  end
  local left, first = generate(depth - 1)
  if choice == 2 then return "(note" .. left .. ")", function() return (note(first())) end end
  if choice == 3 then return "(not " .. left .. ")", function() if first() then return false end return true end end
  local right, second = generate(depth - 1)
  if choice <= 7 then
    local stops_on = choice <= 5
    return "(" .. left .. (stops_on and " or " or " and ") .. right .. ")", function()
      local value = first()
      if not value ~= stops_on then return value end
      return second()
    end
  end
  local operator = operators[choice == 8 and #operators + 1 - pick(2) or pick(#operators)]
  return "(" .. left .. operator .. right .. ")", function() return apply[operator](first(), second()) end
end

local function same(value) return value end
local function truth(value) return not not value end
local places = {
  { "return @", same },
  { "a = @ return a", same },
  { "b = @ return b", same },
  { "local c, d = 1, @ return d", same },
  { "t[a] = @ return t[7]", same },
  { "return ({ p = 1, q = @ }).q", same },
  { "a, t.y = 0, @ return t.y", same },
  { "if @ then return true end return false", truth },
  { "while @ do return true end return false", truth },
  { "repeat if @ then break end return false until true return true", truth },
}

local function outcome(run, ...)
  trace = {}
  local succeeded, value = pcall(run, ...)
  return table.concat(trace, ",") .. " " .. (succeeded and tostring(value):gsub("-nan", "nan") or "error")
end

local frame = "local note, up = ..., 3 local known <const> = 3 return function(a, b, t, ...) %s end"
local rounds = os.getenv "KEEP_LIGHT" and 6 or 1500
local successes = 0
for _ = 1, rounds do
  local source, evaluate = generate(pick(4))
  for _, place in ipairs(places) do
    local body = place[1]:gsub("@", { ["@"] = source })
    local compiled = assert(load(frame:format(body), "=case", "t", { global = "s" }))(note)
    local expected = outcome(function() return place[2](evaluate()) end)
    local actual = outcome(compiled, 7, false, { 2, x = 1.5 }, 4)
    if actual ~= expected then print(body, actual, expected) end
    if not expected:find("error$") then successes = successes + 1 end
  end
end
print(successes > rounds * 10 // 3) -- expect: true
