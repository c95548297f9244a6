-- Adds what hot-loop programs call to the globals that helpers.lua has built. As there, no string methods.
local ROUNDS = 3
local MIXED = { [0] = 0, 1, -2, 2.5, 3.0, "4", "word", true, false, nil, math.mininteger, -0.0, 1 << 53 }
local OPERATORS = { "__add", "__sub", "__mul", "__div", "__mod", "__pow", "__idiv", "__band", "__bor", "__bxor",
   "__shl", "__shr", "__unm", "__bnot", "__concat", "__len", "__eq", "__lt", "__le", "__call" }

local shared = {
   MIXED = MIXED, KEYS = { "x", "y", "extra", "w", "__index" }, GLOBALS = { "global_int", "global_flt" },
   LONG = string.rep("long ", 10), FINALIZED = { __gc = function() end },
}

function shared.count(...) return select("#", ...) end
function shared.rest(_, ...) return ... end
function shared.some(number) return table.unpack(MIXED, 1, number // 1 % 4) end
function shared.many(number) return table.unpack(MIXED, 1, number // 1 % 12) end
function shared.adder(amount) return function(a) return a + amount end end
function shared.wrap(original) return function(...) return original(...) end end
function shared.depth(levels) return levels <= 0 and 0 or 1 + shared.depth(levels - 1) end
function shared.grow_stack() shared.depth(300) end

function shared.down(levels, value)
   if levels <= 0 then return value end
   return shared.down(levels - 1, value + levels)
end

function shared.sum(first, ...)
   for index = 1, select("#", ...) do first = first + select(index, ...) end
   return first
end

function shared.counter(limit)
   local count = 0
   return function()
      count = count + 1
      if count <= limit // 2 then return count end
   end
end

-- An object with keys that no shape can hold.
function shared.hashed()
   local object = { x = 9 }
   for index = 1, 9 do object[index + 0.5] = index end
   return object
end

-- Closed files are the only userdata that a script can make.
local files = {}
for index = 1, 3 do
   files[index] = assert(io.open(arg[0]))
   files[index]:close()
end
function shared.userdata(index, metatable) return debug.setmetatable(files[index], metatable) end

function shared.operators(metamethod)
   local metatable = {}
   for _, name in ipairs(OPERATORS) do metatable[name] = metamethod end
   return metatable
end

function shared.callees()
   return { shared.adder(1), function(a) return -a end, function(_, b) return b or 2 end, shared.adder(3), shared.count,
      math.abs, function(a, _, _, _, e) return e or a, 1 end, function(...) return ... end }
end

local function is_in_program(level)
   local frame = debug.getinfo(level + 1, "S")
   return frame and frame.source == "=program", frame
end

-- Calls `visit(level, index, name, value)` for the program's named locals, innermost frame first, until it says true.
-- The level is as `visit` counts. A variable that is being closed is in scope only on lua5.4, so `_` is left out.
local function each_local(visit)
   for level = 2, math.huge do
      local is_ours, frame = is_in_program(level)
      if not frame or frame.what == "main" then return end
      for index = 1, is_ours and math.huge or 0 do
         local name, value = debug.getlocal(level, index)
         if not name or string.find(name, "temporary") then break end
         if not string.find(name, "^[(_]") and visit(level + 1, index, name, value) then return end
      end
   end
end

function shared.set_local(wanted, value)
   each_local(function(level, index, name) return name == wanted and debug.setlocal(level, index, value) ~= nil end)
end

local function find_upvalue(closure, wanted)
   for index = 1, type(closure) == "function" and debug.getinfo(closure, "u").nups or 0 do
      if debug.getupvalue(closure, index) == wanted then return index end
   end
end

function shared.join(closure, name, other, other_name)
   local index, other_index = find_upvalue(closure, name), find_upvalue(other, other_name)
   if index and other_index then debug.upvaluejoin(closure, index, other, other_index) end
end

-- Leaves the collector overdue, so that it runs inside the next instruction that allocates.
function shared.collect_soon()
   collectgarbage("stop")
   local _ = string.rep(shared.LONG, 6000)
   collectgarbage("restart")
end

-- Instruction counts differ between interpreters, so this hook reports nothing.
function shared.disturb(count)
   debug.sethook(function() end, "", count)
end

-- Only lua5.4 repeats a line event after a `__close` has yielded, so nothing yields under a hook.
function shared.pause(...)
   if coroutine.isyieldable() and not debug.gethook() then return coroutine.yield(...) end
end

-- Lua 5.4.4 may blame an earlier line for dividing by zero.
local function without_doubtful_line(value)
   if type(value) ~= "string" then return value end
   return string.match(value, "attempt to perform 'n%%0'") or string.match(value, "attempt to divide by zero") or value
end

local function undo_lasting_changes(globals)
   debug.sethook()
   debug.setmetatable(0, nil)
   debug.setmetatable(nil, nil)
   debug.setmetatable(true, nil)
   getmetatable("").__index = globals.string
end

local function add_runners(globals)
   local emit = globals.emit

   local function describe(message)
      debug.sethook()
      if without_doubtful_line(message) ~= message then return without_doubtful_line(message) end
      globals.emit_frames()
      return type(message) == "string" and debug.traceback(message, 2) or message
   end

   local function finish(is_ok, ...)
      debug.sethook()
      emit(is_ok, ...)
      return is_ok
   end

   local function runner(run)
      return function(loop, reset, between)
         reset()
         for round = 1, ROUNDS do
            if run(loop, between, round) then
               finish(pcall(between))
            else
               undo_lasting_changes(globals)
               finish(pcall(reset))
            end
         end
         undo_lasting_changes(globals)
      end
   end

   globals.run_plainly = runner(function(loop, _, round)
      return finish(xpcall(loop, describe, table.unpack(MIXED, 1, round)))
   end)

   globals.run_in_coroutine = runner(function(loop, between, round)
      local thread = coroutine.create(function() return finish(xpcall(loop, describe, round)) end)
      for resumes = 1, math.huge do
         local _, is_ok = coroutine.resume(thread, resumes)
         if coroutine.status(thread) == "dead" then return is_ok end
         if resumes == 15 then
            emit(debug.traceback(thread))
            finish(pcall(between))
         end
      end
   end)
end

-- Folds a value into a hash, which costs a fraction of showing it. Of a table it takes what hot_calls.lua puts there.
local function fold(hash, value, depth)
   local kind, bits = math.type(value) or type(value), 0
   if kind == "integer" then
      bits = value
   elseif kind == "float" and value == value then
      bits = string.unpack("j", string.pack("d", value))
   elseif kind == "string" then
      bits = #value * 256 + (string.byte(value, -1) or 0)
   elseif kind == "table" and depth > 0 then
      for index = 1, 4 do hash = fold(hash, rawget(value, index), depth - 1) end
      hash = fold(fold(hash, rawget(value, "x"), 0), rawget(value, "other"), depth - 1)
   elseif value == true then
      bits = 1
   end
   return (hash ~ hash >> 29 ~ bits) * 6364136223846793005 + #kind * 256 + string.byte(kind, 2)
end

local function add_notes(globals)
   local hashes = {}

   function globals.note(...)
      local values, hash = table.pack(...), 0
      for index = 1, values.n do hash = fold(hash, values[index], 1) end
      hashes[#hashes + 1] = hash >> 40
   end

   -- `calls` goes on from where an error has stopped it.
   function globals.run_to_end(calls)
      repeat
         local thread = coroutine.create(calls)
         local is_ok, reason
         repeat is_ok, reason = coroutine.resume(thread, #hashes) until coroutine.status(thread) == "dead"
         if not is_ok then globals.emit(reason) end
      until is_ok
      globals.emit(table.concat(hashes, " "))
   end
end

return function(globals)
   local emit = globals.emit
   for name, value in next, shared do globals[name] = value end

   function globals.emit_frames()
      each_local(function(_, _, name, value) emit(name, type(value) == "table" and "table" or value) end)
   end

   function globals.closer(name)
      return setmetatable({}, { __close = function(_, reason) emit("close", name, without_doubtful_line(reason)) end })
   end

   function globals.emit_log(log, count)
      for index = 1, count do log[index] = without_doubtful_line(log[index]) end
      for first = 1, count, 10 do emit(first, table.unpack(log, first, math.min(first + 9, count))) end
   end

   -- Reports the program's next events, and at the last one sets a local, if one is named.
   function globals.trace(mask, count, name, value)
      debug.sethook(function(event, line)
         if not is_in_program(2) then return end
         emit(event, line)
         count = count - 1
         if count > 0 then return end
         debug.sethook()
         if name then shared.set_local(name, value) end
      end, mask)
   end

   add_runners(globals)
   add_notes(globals)
end
