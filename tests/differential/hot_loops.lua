-- The grammar of programs for the native-code tier: one loop of some tens of turns, run three times, while types,
-- shapes, metatables, upvalues and callees change. The helpers they call are in hot_helpers.lua.
--
-- Each program draws on a few families of statements only. With all of them in every loop, each turn would make some
-- call that has the compiler forget what it knows, and what it knows is the thing to test.
local rules = {}

local FAMILIES = {
   "numbers", "numbers", "builtins", "calls", "calls", "objects", "objects", "lists", "metamethods", "closures",
   "control", "protected", "coroutines", "garbage",
}

-- Expands a rule with room for a small expression or two.
local function line(self, name)
   local depth = self.depth
   self.depth, self.budget = self:random(3), 30
   local text = self:expand(name)
   self.depth = depth
   return text
end

local function lines(self, name, count)
   local list = {}
   for index = 1, count do list[index] = line(self, name) end
   return table.concat(list, "\n")
end

-- A leaf calls no generated function, so none is recursive.
local function chosen(kind)
   return function(self)
      local family = self:pick(self.families)
      local name = family .. "_" .. kind
      local is_allowed = self.rules[name] and not (self.is_leaf and (family == "calls" or family == "objects"))
      return self:expand(is_allowed and name or kind)
   end
end
rules.chosen_int, rules.chosen_num = chosen("int"), chosen("num")

function rules.chosen_statement(self)
   return self:expand(self:pick(self.families))
end

function rules.block(self)
   if self.block_depth == 2 then return "\n" .. line(self, "numbers") .. "\n" end
   local mark = #self.declared
   self.block_depth = self.block_depth + 1
   local text = lines(self, "statement", self:random(2))
   self.block_depth = self.block_depth - 1
   self:leave_scope(mark)
   return "\n" .. text .. "\n"
end

function rules.label(self)
   self.name_count = self.name_count + 1
   return "label" .. self.name_count
end

-- A store to a list, unlike a call of `emit`, leaves the compiler's knowledge alone.
rules.note = { -1, "notes = notes + 1 log[notes] =" }

rules.statement = { -8, "$chosen_statement", -3, "$numbers", -2, "$note $observed", -2, "$timed_change" }
rules.observed = { -2, "$int", -2, "$num", -1, "$any" }
rules.timed_change = { -5, "if $when then\n$change\nend", -2, "act($clock)" }

rules.numbers = {
   -5, "$var_int = $int", -4, "$var_flt = $flt", -2, "$var_int:1 = $1 + $int", -2, "$var_flt:1 = $1 * 0.5 + $num",
   -1, "$var_int:1, $var_int:2 = $2, $1", -1, "$var_flt:1, $var_flt:2, $var_flt:3 = $2, $3, $1",
   -1, "$var_int = $var_int", -1, "$var_int = $int_literal", -1, "$var_any = $any", -1, "$var_any = $condition",
   -1, "local $new_int, $new_flt = $int, $flt$keep", -1, "$var_flt = $num",
   -1, "if $condition then $var_int = $int end",
}

rules.builtins = {
   -2, "$note $builtins_num", -2, "$var_int = $builtins_int", -1, "$var_str = $str", -1, "$note $str",
   -1, "$note math.type($num)", -1, "$var_any, $var_any = string.byte($var_str, $position, $position)",
   -1, "$var_any, $var_any = assert($int, $arguments)", -1, "$var_any, $var_any = select($selector, $any, $any)",
   -1, "$note {string.byte($var_str, $position)}", -1, "$note {assert($int, $arguments)}", -1, "$note {next(walked)}",
   -1, "$note count(table.insert($var_seq, $int))", -1, "$note string.char($clock % 3 + 65) .. tostring($clock)",
   -1, "$note rawequal($any, $any)", -1, "$note getmetatable($var_obj) == $class",
}

rules.calls = {
   -4, "$var_int = $calls_int", -1, "$var_fun($int, $num)", -2, "$var_int, $var_any, $var_any = two($int)",
   -1, "$var_any, $var_any = some($clock)", -1, "$note {$arguments}", -1, "$var_any, $var_any = pass($arguments)",
   -1, "$var_any, $var_any = rest($arguments)", -1, "$var_any, $var_any = $dots", -1, "$note select('#', $arguments)",
   -1, "$note select($clock % 3 + 1, $dots)", -1, "$note select('#', $dots)", -1, "$note {$any, $dots}",
   -1, "$note count($int, $dots)", -1, "set_u($int) $note u + get_u()", -1, "$note table.pack($arguments).n",
}

rules.objects = {
   -4, "$var_obj.$int_field = $int", -2, "$var_obj:1.x = $1.x + 1", -1, "$var_obj.w = $flt",
   -1, "$var_obj.other = $any", -2, "$note $var_obj:1.$field:2 $var_obj.$2 = $clock $note $1.$2",
   -1, "$var_obj[$key] = $int", -2, "$note $objects_int", -2, "local $new_obj = $fresh_object$keep",
   -2, "local $new_obj = OBJECTS[$clock % $small + 1]$keep", -1, "$var_obj.extra = $condition and $clock or nil",
   -1, "$var_obj:add($int)",
   -1, "local $new_obj:1 = {} $1.x = $int $1.y = $int $1.w = $flt setmetatable($1, $class)$keep",
   -1, "for _, value in next, $var_obj do if math.type(value) == 'integer' then ticks = ticks + value % 3 end end",
}
rules.int_field = { -3, "x", -2, "y", -1, "extra" }

rules.lists = {
   -3, "$var_seq[$index] = $int", -2, "$var_seq:1[#$1 + 1] = $int", -2, "table.insert($var_seq, $int)",
   -1, "$note table.remove($var_seq)", -1, "$var_seq:1[#$1] = nil", -2, "$note #$var_seq", -2, "$note $var_seq[$index]",
   -1, "local $new_seq = $fresh_list$keep", -1, "$var_seq[$index] = nil",
   -3, "for $new_clock:1, $new_int in ipairs($var_seq) do$in if $1 > 5 then break end$block$~end",
   -2, "for k, value in $traversal do $note k $var_any = value $traversal_step end",
   -1, "do local k, value = next($var_seq:1) $note value if k then $note next($1, k) end end",
}
rules.traversal = { -3, "pairs(walked)", -1, "next, walked", -1, "next, walked, (next(walked))" }
rules.traversal_step = {
   -2, "", -1, "walked[k] = turn", -1, "if $when then walked[k] = nil end", -1, "if $condition then break end",
   -1, "if $rarely then walked[3] = nil $collection end", -1, "k = 1", -1, "if $rarely then $intrusion end",
}

rules.metamethods = {
   -4, "$var_int = $metamethods_int", -2, "proxy.$field = $any", -1, "proxy[$index] = $int",
   -1, "$note $metamethods_num", -1, "$note vec $order twin", -1, "$note ('a' .. $clock) .. vec",
   -1, "$note u $var_any = vec + 1 $note u",
}

rules.closures = {
   -2, "kept[$clock % 3 + 1] = function() return $clock, $var_int, $var_flt end", -2, "$note bump($int) $note i1",
   -1, "local $new_int:1 = $int kept[$clock % 3 + 1] = function() $1 = $1 + 1 return $1 end$keep",
   -2, "$note kept[$clock % 3 + 1]()", -1, "$var_int = adder($int)($int)", -1, "i1 = $int $note bump(1)",
   -1, "do local function set(a) $var_int:1 = a end $note $1 set($odd_number) $note $1 end",
   -1, "for $new_clock in counter($small) do$in$block$~end",
}

rules.range = {
   -3, "1, 3", -2, "1, $clock % 4", -1, "3, 1, -1", -1, "$clock % 5, 0, -2", -1, "1, 8, 3", -1, "1, 2.5", -1, "1.0, 3",
   -1, "2, 0.5, -0.5", -1, "0x7ffffffffffffffd, 0x7fffffffffffffff", -1, "0x8000000000000002, 0x8000000000000000, -1",
   -1, "0x8000000000000000, 0x7fffffffffffffff, 1 << 62", -1, "1, 4, $clock % 3 + 1", -1, "0x7ffffffffffffffe, 1e100",
   -1, "1, 2, $clock % 2 * 2 - 1", -1, "$clock % 2 == 0 and 1 or 1.0, 2",
}
rules.control = {
   -3, "if $condition then$block$~end", -3, "if $condition then$block$~else$block$~end",
   -3, "for $new_int = $range do$in$block$~end", -1, "for _ = 1, 3 do$block$~if $condition then break end\nend",
   -1, "do local n = 0 while n < 3 and $condition do n = n + 1$block$~end end",
   -1, "do local n = 0 repeat n = n + 1$block$~until n > 2 or $condition end",
   -1, "do if $condition then goto $label:1 end do$block$~end ::$1:: end",
   -1, "do local n = 0 ::$label:1:: n = n + 1 do$block$~end if n < 2 then goto $1 end end",
   -1, "do local n = 0 if $condition then goto $label:2 end ::$label:1:: n = n + 1 do$block$~end ::$2:: n = n + 1\n" ..
      "do$block$~end if n < 3 then goto $1 end do$block$~end if n < 5 and $condition then goto $2 end end",
   -1, "if $rarely and $condition then return $arguments end",
}

rules.spreader = { -1, "some", -1, "many", -1, "CALLEES[$clock % 8 + 1]" }
rules.closer = { -2, "closing", -1, "$clock % 3 == 0 and closing", -1, "nil", -1, "closer($clock)" }
rules.protected = {
   -3, "$var_any, $var_any = pcall($var_fun, $any, $num)", -2, "$note select(2, pcall(function() $block$~end))",
   -2, "$note select(2, pcall(function(a, b) return a $operator b end, MIXED[$clock % 13], $any))",
   -1, "$note select(2, pcall(function(a, b) return a // b, a % b end, $int, $clock % 5 - 2))",
   -2, "$note select(2, pcall(check, $clock))", -1, "$note select(2, xpcall(check, debug.traceback, $clock))",
   -1, "$note count(pcall(pcall, some, $clock))", -1, "$note pcall(error, $any)",
   -1, "$note {pcall($spreader, $clock)}", -1, "$var_any, $var_any = pass(pcall($spreader, $clock))",
   -1, "$note {(function() return pcall($spreader, $clock) end)()}",
   -3, "do local _ <close> = $closer$block$~end", -1, "for _ in upto, 2, 0, $closer do$block$~end",
   -1, "$note (function() local _ <close> = $closer return $int, $any end)()",
}

rules.coroutines = {
   -3, "$var_any = pause($int)", -3, "$var_int = generate($int)", -1, "$note count(pcall(pause, $arguments))",
   -1, "for $new_int in coroutine.wrap(function() for k = 1, 3 do coroutine.yield($int + k) end end) do$in$block$~end",
   -1, "do local co = coroutine.create(function(...) local _ <close> = closing $note pause(...) end) " ..
      "$note count(coroutine.resume(co, $arguments)) $note coroutine.$ending(co) end",
}
rules.ending = { -1, "close", -1, "resume" }

-- When a weak entry goes is up to each collector, so a program only checks that what it finds there is whole.
rules.garbage = {
   -2, "$var_obj.other = {$clock, 'k' .. $clock}", -1, "$var_any = {{$clock}}", -1, "$note {$int, {$any}}",
   -2, "if $rarely then $collection end", -1, "collectgarbage('step')", -1, "weak.item = {id = 1}",
   -2, "do local item = weak.item if item and item.id ~= 1 then $note 'damaged' end end",
   -1, "do local held = {} weak[1] = held if $rarely then collectgarbage() end $note weak[1] ~= nil end",
   -1, "$note #string.rep('x', 2000 + $clock)", -1, "setmetatable({}, FINALIZED)",
}

-- ---- Functions ----

rules.leaf_statement = {
   -5, "", -2, "$numbers", -1, "$var_obj.$int_field = $int", -2, "if $when then\n$change\nend",
   -2, "if $rarely then\n$intrusion\nend", -1, "$effect", -1, "if $condition then return $int end",
}
rules.leaf_result = { -5, "$int", -1, "$int, $any", -1, "math.abs($int)" }
rules.outer_result = { -3, "$var_fun($int, $num)", -2, "$var_fun($int, $num) + $int", -1, "$int", -1, "pass($int, b)" }

local function function_body(self, parameters, result)
   local mark = #self.declared
   for name, variable_type in parameters:gmatch("(%a+):(%a+)") do self:declare(variable_type, name) end
   local text = "function(" .. parameters:gsub(":%a+", "") .. ")\n" .. line(self, "leaf_statement") ..
      "\nreturn " .. line(self, result) .. "\nend"
   self:leave_scope(mark)
   return text
end

function rules.leaf_function(self)
   return function_body(self, self:random(8) == 1 and "a:int, b:flt, ..." or "a:int, b:flt", "leaf_result")
end

function rules.outer_function(self)
   return function_body(self, "a:int, b:flt", "outer_result")
end

function rules.method_function(self)
   return function_body(self, "self:obj", "leaf_result")
end

-- `reset` undoes enough of the changes for the loop to run again after an error.
rules.prelude = { 1, [[
local turn, ticks, notes, log, sink = 0, 0, 0, {}, {}
local kept, walked = {pass, pass, pass}, {1, 2, 3, 4, [10] = 5, [-1] = 6}
local u, v, z, text, o, p, list, A, B, C, vec, twin, proxy, VECTOR, PROXY, OBJECTS, LIST
local f, g, lib, outer, act, loop, bump, two, floor, max, generate
local weak, CALLEES = setmetatable({}, {__mode = 'v'}), callees()
local closing = setmetatable({}, {__close = function() $effect end})
local function get_u() return u end
local function set_u(a) u = a end
local function new(class, x) local self = setmetatable({}, class) self.x = x self.y = 1 return self end
local function check(a) if a % 7 == 0 then error('seventh') end return a end
local function reset()
u, v, z, text, global_int, global_flt = $int_literal, $flt_literal, 3, 'upvalue', $int_literal, 1.5
A = {x = 1, y = 2, w = 0.5, get = function(self) return self.x end} A.__index = A
function A:add(a) self.y = self.y + a return self.y end
B = setmetatable({y = 3}, A) B.__index = B
C = setmetatable({}, B) C.__index = C
o, p, list, LIST = new(C, 5), new($class, 6), {1, 2, 3, 4}, {}
OBJECTS = {o, p, new(A, 1), new(B, 2), setmetatable({}, C), setmetatable({w = 1.0}, B), o, setmetatable(hashed(), A)}
VECTOR = operators(function() $effect return $small end)
vec, twin = setmetatable({}, VECTOR), setmetatable({}, VECTOR)
PROXY = {__index = function() $effect return turn end, __newindex = function(_, k, a) $effect sink[k] = a end}
proxy = setmetatable({}, PROXY)
two, floor, max = function(a) return a, turn end, math.floor, math.max
generate = coroutine.wrap(function(a) for k = 1, 1e9 do a = coroutine.yield(k, a) end end)]] }

local OUTER_NAMES = {
   int = { "global_int", "z", "u" }, flt = { "global_flt", "v" }, str = { "text" }, any = { "global_any" },
   obj = { "p", "o" }, seq = { "list" }, clock = { "turn" },
}

rules.turns = { -2, "20", -2, "30", -1, "45" }
rules.loop_head = {
   -6, "for i = 1, $turns do|end", -1, "for i = $turns, 1, -1 do|end", -1, "for i = 1, 2 * $turns, 2 do|end",
   -1, "local i = 0 while i < $turns do i = i + 1|end", -1, "local i = 0 repeat i = i + 1|until i >= $turns",
   -1, "for i in upto, $turns, 0 do|end",
   -1, "local i = 0 ::again:: i = i + 1 do|end if i < $turns then goto again end",
   -1, "for _ = 1, 3 do for i = 1, 1$small do|end end",
   -1, "local function step(i, ...)|end for i = 1, $turns do step(i, i) end",
}
rules.other_locals = { 1, "local mine, items, word, any = $alias, $list_alias, 'local'" }
rules.list_alias = { -1, "list", -1, "{5, 6, 7, 8}" }
rules.alias = { -2, "o", -1, "p", -2, "new($class, 7)" }

local function declare_locals(self, variable_type, prefix, count)
   local names, values = {}, {}
   for index = 1, count do
      names[index], values[index] = prefix .. index, self:expand(variable_type .. "_literal")
      self:declare(variable_type, names[index])
   end
   local list = table.concat(names, ", ")
   return list, "local " .. list .. " = " .. table.concat(values, ", ")
end

local function loop_function(self)
   local ints, int_line = declare_locals(self, "int", "i", self:pick { 2, 3, 5, 16 })
   local floats, float_line = declare_locals(self, "flt", "x", self:pick { 1, 3, 4, 20 })
   for variable_type, name in pairs { obj = "mine", seq = "items", str = "word", any = "any", clock = "i" } do
      self:declare(variable_type, name)
   end
   local captures = self:random(4) == 1 or table.concat(self.families):find("closures")
   local head, tail = self:expand("loop_head"):match("(.*)|(.*)")
   return table.concat({
      "function loop(...)", int_line, float_line,
      self:expand("other_locals"),
      self:random(10) == 1 and "local " .. ("_, "):rep(60 + self:random(50)) .. "_ = pass()" or "", -- a wide frame
      captures and "function bump(a) i1 = i1 + a return i1 end" or "",
      head, "turn = turn + 1", lines(self, "statement", 2 + self:random(7)),
      self:random(2) == 1 and "notes = notes + 1 log[notes] = " .. line(self, "int") or "", tail,
      ("return %s, %s, mine, items, word, any"):format(ints, floats), "end",
   }, "\n")
end

rules.runner = { -3, "run_plainly", -1, "run_in_coroutine" }

function rules.program(self)
   self.families, self.block_depth, self.is_leaf, self.is_vararg = {}, 0, true, false
   for index = 1, self:random(3) do self.families[index] = self:pick(FAMILIES) end
   for variable_type, names in pairs(OUTER_NAMES) do
      for _, name in ipairs(names) do self:declare(variable_type, name) end
   end
   local parts = { line(self, "prelude") }
   local function add(...) parts[#parts + 1] = table.concat { ... } end
   add("f = ", self:expand("leaf_function"))
   add("g = ", self:expand("leaf_function"))
   add("lib = {h = ", self:expand("leaf_function"), "}")
   add("B.get = ", self:expand("method_function"))
   for _, name in ipairs { "lib.h", "g", "f" } do self:declare("fun", name) end
   self.is_leaf = false
   add("outer = ", self:expand("outer_function"))
   add("global_fun = ", self:expand("outer_function"), "\nend")
   for _, name in ipairs { "global_fun", "outer" } do self:declare("fun", name) end
   add("function act()\nif ", line(self, "when"), " then\n", line(self, "change"), "\nend\nend")
   add("local function between()\n", line(self, "change"), "\nend")
   self.is_vararg = true
   add(loop_function(self))
   local yields = table.concat(self.families):find("coroutines")
   add(yields and "run_in_coroutine" or self:expand("runner"), "(loop, reset, between)")
   add("emit(turn, ticks, u, v, z, text, global_int, global_flt, global_any, o, p, list, sink)\nemit_log(log, notes)\n")
   return table.concat(parts, "\n")
end

return rules
