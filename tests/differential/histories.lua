-- usage: histories.lua [--show] < SEEDS
-- For each seed, makes up the history of one table and runs it. It writes a line with the seed and what the history
-- saw: lengths, and the order of a traversal. With --show it writes the history's source first.
local random = math.random

local function pick(list)
   return list[random(#list)]
end

local function several(count, make)
   local parts = {}
   for index = 1, count do parts[index] = make() end
   return table.concat(parts, ", ")
end

-- What the current history is like: its largest ordinary index, its kinds of keys, and its share of nils.
local span, key_kinds, nil_share

local function index() return random(span) end
local function value() return random() < nil_share and "nil" or pick { "1", "true", "v" } end
local function values() return several(random(0, math.min(span, 70)), value) end
local function name() return string.char(96 + random(pick { 2, 6, 26 })) end

local function integer_key()
   return pick {
      index(), index(), index(), index(), -index(), 0, index() * 7, index() * 255, index() << 20, index() << 40,
      ("%d.0"):format(index()), "math.mininteger", "math.maxinteger",
   }
end

local function float_key()
   return pick {
      ("%d.5"):format(index()), ("-%d.25"):format(index()), ("%a"):format((random() - 0.5) * 2.0 ^ random(-1074, 1023)),
      ("%a"):format(1e9 + random()), "1/0", "-1/0", "true", "false",
   }
end

local function string_key() return ("%q"):format(name()) end
local function object_key() return pick { "o", "print", ("%q"):format(("long"):rep(20)) } end

local KEY_KINDS = {
   { index }, { index }, { index, integer_key }, { integer_key }, { index, integer_key, float_key }, { float_key },
   { index, string_key }, { index, string_key }, { index, index, index, string_key },
   { index, index, integer_key, string_key, object_key },
}

local function key() return pick(key_kinds)() end

local function field()
   return random(2) == 1 and value() or ("[%s] = %s"):format(key(), value())
end

local function fields(make)
   return several(random(0, math.min(span, pick { 3, 8, 70 })), make)
end

local BEGINNINGS = {
   function() return "{}" end,
   function() return "{}" end,
   function() return "{" .. values() .. "}" end,
   function() return "{" .. fields(field) .. "}" end,
   function() return "{" .. fields(function() return ("[%s] = %s"):format(key(), value()) end) .. "}" end,
   function() return "{" .. fields(function() return ("%s = %s"):format(name(), value()) end) .. "}" end,
   function() return "{" .. several(random(6), field) .. ", pass(" .. values() .. ")}" end,
   function() return "collect(" .. values() .. ")" end,
   function() return "table.pack(" .. values() .. ")" end,
}

local function loop(body)
   local first, last, step = pick { 1, 1, 0, index() }, index(), pick { 1, 1, 1, 2, 3 }
   if random(3) == 1 then first, last, step = last, first, -step end
   return ("for i = %d, %d, %d do %s end"):format(first, last, step, body)
end

local function store() return ("t[%s] = %s"):format(key(), value()) end

local STEPS = {
   store, store, store, store, store, store,
   function() return ("t[%s] = nil"):format(key()) end,
   function() return ("set(t, %s, %s)"):format(key(), value()) end,
   function() return ("rawset(t, %s, %s)"):format(key(), value()) end,
   function() return ("_ = t[%s]"):format(key()) end,
   function() return ("_ = %s(t, %s)"):format(pick { "get", "rawget" }, key()) end,
   function() return loop("t[i] = " .. value()) end,
   function() return loop(("t[i * %d + %d] = %s"):format(random(-9, 64), index(), value())) end,
   function() return loop(("t[i + %d] = 1 t[i] = nil"):format(index())) end,
   function() return loop(pick { "t[#t + 1] = 1", "t[#t] = nil", "table.insert(t, 1)", "pcall(table.remove, t)" }) end,
   function() return "t[#t + 1] = " .. value() end,
   function() return "t[#t] = nil" end,
   function() return "see(#t)" end,
   function() return "see(#t)" end,
   function() return "see(rawlen(t))" end,
   function() return "see_order(t)" end,
   function() return ("table.insert(t, %s)"):format(value()) end,
   function() return ("see((pcall(table.insert, t, %d, %s)))"):format(pick { 1, index() }, value()) end,
   function() return "table.remove(t)" end,
   function() return ("see((pcall(table.remove, t, %d)))"):format(pick { 1, index() }) end,
   function() return ("table.move(t, %d, %d, %d)"):format(index() - 1, index(), index() - 1) end,
   function() return ("table.move({%s}, 1, %d, %d, t)"):format(values(), index(), index()) end,
   function()
      return ("t = table.move(t, %d, %d, %d, {})"):format(pick { 1, index() }, index(), pick { 1, index() })
   end,
   function() return "see(select('#', table.unpack(t)))" end,
   function() return ("table.unpack(t, %d, %d)"):format(index(), index()) end,
   function() return ("see((pcall(table.concat, t, '', %s)))"):format(pick { "1", index() .. ", " .. index() }) end,
   function() return "pcall(table.sort, t" .. pick { "", ", never" } .. ")" end,
   function() return "for _ in ipairs(t) do end" end,
   function()
      return ("for k in pairs(t) do if math.type(k) and k %% %d == 0 then t[k] = nil end end"):format(random(3))
   end,
   function()
      return random(4) == 1 and "setmetatable(t, {" .. pick { "", "__index = {}", "__newindex = rawset" } .. "})" or ""
   end,
   function() return random(30) == 1 and "collectgarbage()" or "" end,
}

local function make_source(seed)
   math.randomseed(seed)
   span = random(50) == 1 and 600 or pick { 3, 4, 6, 8, 10, 12, 17, 20, 34, 70 }
   key_kinds, nil_share = pick(KEY_KINDS), pick { 0, 0.1, 0.3, 0.5 }
   local lines = { "local see, see_order, pass, collect, get, set, never, v, o, _ = ..." }
   lines[2] = "local t = " .. pick(BEGINNINGS)()
   -- Each history favours a few steps, so that it can go far in one direction.
   local favourites = { store, pick(STEPS), pick(STEPS), pick(STEPS) }
   for _ = 1, random(pick { 4, 12, 40 }) do lines[#lines + 1] = pick(pick { STEPS, favourites })() end
   lines[#lines + 1] = "see(#t) see_order(t)"
   return table.concat(lines, "\n")
end

local seen

local function see(result)
   seen[#seen + 1] = tostring(result)
end

-- Strings and objects have no fixed place, but the keys around them sometimes do.
local function see_order(t)
   local keys = {}
   for k in next, t do
      if type(k) == "number" or type(k) == "boolean" then keys[#keys + 1] = ("%q"):format(k) end
   end
   see("<" .. table.concat(keys, ",") .. ">")
end

local function pass(...) return ... end
local function collect(...) return { ... } end
local function get(t, k) return t[k] end
local function set(t, k, v) t[k] = v end
local function never() return false end

for line in io.lines() do
   local source = make_source(math.tointeger(tonumber(line)))
   if arg[1] == "--show" then print(source) end
   local history = assert(load(source))
   seen = {}
   -- The second run meets warm caches.
   for _ = 1, 2 do history(see, see_order, pass, collect, get, set, never, 2, {}) end
   print(line .. " " .. table.concat(seen, " "))
end
