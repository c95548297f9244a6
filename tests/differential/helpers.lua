-- Builds the globals of one generated program: private copies of the libraries, and the helpers that the grammar calls.
-- A program may replace library functions, so everything here uses the real ones, and never string methods.
local find, format, gsub, concat, sort = string.find, string.format, string.gsub, table.concat, table.sort

-- Keeps nested calls below every interpreter's C stack limit, which is no part of the comparison.
local FUEL = 40
local SHOWN_DEPTH = 2
local KEY = {}
local SHOWS_NAN_SIGNS = arg[2] == "nan-signs"

local function show(value, depth, sorts)
   local kind = math.type(value) or type(value)
   if kind == "integer" or kind == "boolean" or kind == "nil" then return tostring(value) end
   if kind == "float" then return value ~= value and not SHOWS_NAN_SIGNS and "nan" or format("%.17gf", value) end
   if kind == "string" then return (gsub(format("%q", value), "\n", "n")) end
   if kind ~= "table" or depth == 0 then return kind end
   local entries, has_fixed_order = {}, not sorts
   for key, item in next, value do
      entries[#entries + 1] = show(key, 0) .. "=" .. show(item, depth - 1, sorts)
      has_fixed_order = has_fixed_order and (type(key) == "number" or type(key) == "boolean")
   end
   if not has_fixed_order then sort(entries) end
   return "{" .. concat(entries, ",") .. "}"
end

local function copy(original)
   local result = {}
   for key, value in next, original do result[key] = value end
   return result
end

local function pass(...)
   return ...
end

local function upto(limit, previous)
   if previous < limit then return previous + 1, previous * 0.5 end
end

-- The sign of a NaN depends on the order in which a C compiler puts operands.
local function ordinary(number)
   return number == number and number or 0.25
end

local function census(object)
   local count, is_consistent = 0, true
   for key, value in next, object do
      count = count + 1
      is_consistent = is_consistent and (value ~= value or rawequal(rawget(object, key), value))
   end
   return count, is_consistent
end

local function pause(...)
   if coroutine.isyieldable() then return coroutine.yield(...) end
end

local SAMPLES = table.pack(0, 1, -1, 2, 7, -7, 63, 64, 1 << 53, (1 << 53) + 1, math.maxinteger, math.mininteger,
   0.0, -0.0, 1.0, 0.5, -2.5, 2.0 ^ 53, 2.0 ^ 63, -2.0 ^ 63, math.huge, -math.huge, 0 / 0,
   "10", "0x2", "1.5", "x", "", true, false, nil, pass)

local SPIED_EVENTS = { "__add", "__sub", "__mul", "__div", "__mod", "__pow", "__idiv", "__band", "__bor", "__bxor",
   "__shl", "__shr", "__unm", "__bnot", "__concat", "__len", "__eq", "__lt", "__le", "__call", "__index", "__newindex",
   "__close" }

local STANDARD_NAMES = { "assert", "collectgarbage", "coroutine", "debug", "error", "getmetatable", "ipairs", "load",
   "next", "pairs", "pcall", "rawequal", "rawget", "rawlen", "rawset", "select", "setmetatable", "tonumber", "tostring",
   "type", "xpcall" }

-- Lua 5.4 often folds such a line into the one before it, and then has no event for it.
local function only_stores_nil(line)
   return find(line, "^local [%w, ]+$") or find(line, "^[%w, <>]+ = [nil, ()]+$")
end

local function add_scene_runners(globals, output, lines, is_precompiled)
   local emit, fuel = globals.emit, 0

   function globals.burn()
      fuel = fuel - 1
      if fuel < 0 then error("out of fuel", 0) end
   end

   local function twice(run)
      return function(scene)
         for round = 1, 2 do
            fuel = FUEL
            run(scene, round, "argument")
         end
      end
   end

   globals.scene = twice(globals.try)

   globals.yielding_scene = twice(function(scene, ...)
      local thread = coroutine.create(scene)
      repeat emit(coroutine.resume(thread, ...)) until coroutine.status(thread) == "dead"
      emit(coroutine.close(thread))
   end)

   local function hooked(mask, count, describe)
      return twice(function(...)
         local events = {}
         debug.sethook(function(event, line) events[#events + 1] = describe(event, line) end, mask, count)
         globals.try(...)
         debug.sethook()
         table.move(events, 1, #events, #output + 1, output)
      end)
   end

   local function is_in_program(level)
      local frame = debug.getinfo(level + 1, "S")
      return frame and (frame.source == "=program" or is_precompiled and frame.source == "=?")
   end

   globals.line_traced_scene = hooked("l", 0, function(_, line)
      return is_in_program(3) and line and (is_precompiled or not only_stores_nil(lines[line])) and "@" .. line or nil
   end)

   globals.call_traced_scene = hooked("cr", 0, function(event)
      if not is_in_program(3) and not is_in_program(4) then return nil end
      local frame = debug.getinfo(3, "n")
      return format("%s:%s:%s", event, frame.namewhat, frame.name)
   end)

   -- Instruction counts differ between interpreters, so this hook reports nothing and only disturbs.
   globals.interrupted_scene = hooked("", 37, function() collectgarbage("step") end)
end

-- The program's observations are appended to `output`. `lines` is its source. `sorts` hides the order of keys.
-- A program that `is_precompiled` by the peer is held to every one of its hook events.
return function(output, lines, sorts, is_precompiled)
   local globals = {
      math = copy(math), string = copy(string), table = copy(table), utf8 = copy(utf8), KEY = KEY,
      pass = pass, upto = upto, ordinary = ordinary, census = census, pause = pause,
   }
   for _, name in ipairs(STANDARD_NAMES) do globals[name] = _G[name] end

   local function emit(...)
      local values = { ... }
      for index = 1, select("#", ...) do values[index] = show(values[index], SHOWN_DEPTH, sorts) end
      output[#output + 1] = concat(values, " ")
   end
   globals.emit = emit

   function globals.try(...)
      emit(pcall(...))
   end

   function globals.emit_locals()
      for index = 1, math.huge do
         local name, value = debug.getlocal(2, index)
         if not name then break end
         if string.byte(name) ~= string.byte("(") then emit(name, value) end
      end
   end

   -- A function that reports its arguments, yields if it can, and returns `result`.
   local function spy(name, result)
      return function(first, second, third)
         emit(name, show(first, 0), show(second, 0), show(third, 0))
         pause(name)
         return result
      end
   end
   globals.spy, globals.SPY = spy, {}
   for index, event in ipairs(SPIED_EVENTS) do globals.SPY[event] = spy(event, index % 3 > 0 and index) end
   globals.SPIED = setmetatable({}, globals.SPY)

   function globals.closer(name, failure)
      return setmetatable({}, { __close = function(_, reason)
         emit("close", name, reason)
         pause()
         if failure then error(failure, 0) end
      end })
   end

   function globals.probe(offset, site)
      for step = 1, 8 do
         local first = (offset % 1009 + step * 5) % SAMPLES.n + 1
         emit(pcall(site, SAMPLES[first], SAMPLES[(first * step + #output) % SAMPLES.n + 1]))
      end
      emit(pcall(site, globals.SPIED, offset))
   end

   add_scene_runners(globals, output, lines, is_precompiled)
   return globals
end
