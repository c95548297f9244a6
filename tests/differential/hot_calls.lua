-- The second grammar of programs for the native-code tier: a few short functions, called some tens of times with
-- arguments that change their types and take them down other paths. Where hot_loops.lua tests what a loop remembers
-- from turn to turn, this tests calls, joins, temporaries and captured variables, with collections in the middle.
--
-- A function calls only those before it, and a stored closure calls nothing, so programs end. An `int` stays an
-- integer and a `num` a number, so few calls end early with an error. `call` counts the calls.
local rules = {}

local FAMILIES = {
   "captures", "captures", "tables", "tables", "lists", "loops", "operators", "callbacks", "pressure", "arrays",
   "arrays", "arrays",
}

local function line(self, name)
   local depth = self.depth
   self.depth, self.budget = 1 + self:random(3), 25
   local text = self:expand(name)
   self.depth = depth
   return text
end

local function statements(self, count)
   local list = {}
   for index = 1, count do list[index] = line(self, "statement") end
   return table.concat(list, "\n")
end

function rules.block(self)
   local mark = #self.declared
   self.block_depth = self.block_depth + 1
   local text = self.block_depth > 2 and line(self, "plain") or statements(self, self:random(2))
   self.block_depth = self.block_depth - 1
   self:leave_scope(mark)
   return "\n" .. text .. "\n"
end

function rules.dots(self)
   return self.is_vararg and "..." or "nil"
end

function rules.callee(self)
   return self.callee_count > 0 and "f" .. self:random(self.callee_count) or "pass"
end

function rules.chosen(self)
   return self:expand(self:pick(self.families))
end

-- ---- Expressions ----

rules.small = { -1, "1", -1, "2", -1, "3", -1, "4", -1, "5", -1, "7" }
rules.int = {
   -12, "$var_int", -2, "$small", -2, "call", -1, "0x7fffffffffffffff",
   3, "($int + $int)", 2, "($int * $int)", 2, "($int - $int)", 1, "($int % $small)", 1, "($int // $small)",
   1, "($int ~ $int)", 1, "($int >> $small)", 3, "($var_int or $int)", 2, "($condition and $int or $int)",
   2, "($var_int + 1) * (($var_int + 2) * ($int + 3))", 1, "count($values)", 1, "#{$any, $int}", 1, "#$str",
   1, "math.max($int, $int)", 1, "(math.tointeger($num) or 0)", 1, "$var_obj.x", 1, "select('#', $values)",
}
rules.num = {
   -8, "$var_num", -2, "$var_int", -2, "$small.5", 2, "($num + $num)", 2, "($num * $num)", 1, "($num - $int)",
   1, "($num / 4)", 2, "($var_num or $num)", 1, "($condition and $int or $num)", 1, "math.abs($num)",
   1, "math.min($num, $num)", 1, "math.sqrt($int & 255)", 1, "math.sin($int % 9)", 1, "($int % 9) ^ 1.5",
}
rules.str = { -2, "'s'", -1, "LONG", 3, "('k' .. $int % 5)", 1, "type($any)", 1, "('abcd'):sub($small:1, $1)" }
rules.any = {
   -6, "$var_any", -3, "$var_int", -2, "$var_num", -1, "$var_obj", -1, "nil", -1, "false", -1, "{}",
   -1, "MIXED[call % 13]", 2, "$int", 2, "$num", 1, "$str", 3, "($var_any or $any)", 2, "($var_any and $any)",
   1, "(not $var_any)", 1, "($condition)", 1, "$table", 1, "$closure", 2, "($callee($arguments))", 1, "$var_obj.other",
}
rules.late = { -2, "call > 1$small", -1, "call == 1$small", -2, "call % $small == 0", -1, "call < $small" }
rules.condition = {
   -5, "$late", -2, "$var_any", -1, "not $var_any", -1, "$var_any == $var_any", -1, "$var_int % 2 == 0",
   1, "$num < $num", 1, "$int <= $int", 1, "$any == $any", 1, "($condition and $condition)",
   1, "($condition or $condition)", 1, "math.type($var_num) == 'float'",
}
rules.table = {
   -2, "{}", 2, "{$any, $any}", 1, "{$values}", 2, "$object", 1, "{[$small] = $any, other = $any}",
   2, "table.pack($any, $any, $var_int or 0)",
}
rules.object = {
   -2, "{x = $var_int}", 2, "{x = $int, other = $any}", 1, "{other = $any, x = $int}",
   2, "setmetatable({x = $int}, CLASS)",
}
rules.closure = { -1, "function() return $var_int, $var_num, $var_any end", -1, "function() end" }
rules.values = {
   -1, "pass()", -2, "$var_any", -2, "$dots", 3, "$any, $values", 3, "$callee($arguments)", 1, "some(call)",
   1, "$any, $any", 1, "many(call)", 1, "pcall($callee, $arguments)", 1, "select(2, $any, $values)",
}
rules.arguments = {
   -4, "$var_int, $var_num, $var_any", 4, "$int, $num, $any", 1, "$int, $num", 2, "$int, $num, $values",
}

-- ---- Statements ----

rules.statement = {
   -6, "$plain", -7, "$chosen", -3, "if $condition then$block$~end", -2, "if $condition then$block$~else$block$~end",
   -1, "if $condition then return $values end",
}
rules.plain = {
   -3, "local $new_int = $int$keep", -2, "local $new_num = $num$keep", -3, "local $new_any = $any$keep",
   -2, "local $new_any, $new_any = $values$keep", -2, "$var_int = $int", -2, "$var_num = $num", -2, "$var_any = $any",
   -1, "local $new_int = count($values)$keep", -1, "$var_any, $var_any = $values", -2, "note($values)",
   -1, "$var_int:1, $var_int:2 = $2, $1", -1, "if call == 1$small then emit_frames() end",
}

-- The stored closures outlive the call that made them, so a later call may run them before it makes its own.
rules.stored = { -1, "K.a", -1, "K.b" }
rules.capture = {
   -3, "function(n) $var_int = n end", -2, "function(n) $var_num = n / 2 end", -1, "function(n) $var_any = n end",
   -2, "function(n) $var_int:1 = $1 + n return $1 end", -2, "function() return $var_int, $var_num, $var_any end",
   -1, "function(n) $var_obj = {other = n, x = n} end",
}
rules.captures = {
   -3, "if $late then $stored:1 = $capture end $1($int)", -1, "$stored = $capture", -2, "$var_any = $stored($int)",
   -2, "do local h = $capture $plain h($int) end", -1, "local $new_any = $closure$keep",
   -2, "for n = 1, 3 do if n == $small then $stored:1 = $capture else $1(n) end$block$~end",
}
rules.tables = {
   -2, "local $new_any, $new_int = $table, $var_int or 0$keep", -2, "local $new_obj = $object$keep",
   -2, "$var_obj.x = $int", -2, "$var_obj.other = $any", -1, "$var_obj = $object", -1, "$var_obj = $var_obj",
   -1, "local $new_int = $var_obj.x$keep", -1, "$var_obj['k' .. call % 5] = $any", -1, "$var_any = $var_obj.k1",
   -1, "note($table, $var_num or 0, $var_any and $any)", -1, "setmetatable({}, UNSETTLING)",
}
rules.lists = {
   -2, "note($callee($arguments))", -2, "local $new_any = $callee($arguments)$keep", -1, "note({$values})",
   -2, "local $new_any, $new_any, $new_any = $callee($arguments)$keep", -1, "note((select($small, $dots, $values)))",
   -1, "note(pass($any, $any, $values))", -1, "note(xpcall($callee, pass, $arguments))",
   -1, "if $late then error($table) end", -1, "$var_any = (select(call % 3 + 1, 1, 2, $values))",
}
rules.loops = {
   -3, "for $new_int = 1, call % 4 do$in$block$~end", -1, "for $new_num = 2, 1, -0.5 do$in$block$~end",
   -2, "for $new_int, $new_any in ipairs({$var_int, $any}) do$in$block$~end",
   -1, "for _, $new_any in pairs({$int, $num}) do$in$block$~end", -1, "for $new_int in upto, 2, 0 do$in$block$~end",
   -1, "do local n = 0 while n < 3 do n = n + 1$block$~if $condition then break end end end",
   -1, "do local n = 0 repeat n = n + 1 local $new_int = n$in$block$~until n > 1 end",
}
rules.operators = {
   -2, "$var_any = V + $int", -1, "$var_any = $num * V", -2, "$var_any = V.missing", -1, "V.missing = $any",
   -1, "$var_any, $var_any = V($arguments)", -1, "$var_any = V:method($int, $var_any or $any)",
   -1, "if V < $int then$block$~end", -1, "$var_any = $str .. V", -1, "local $new_any = #V$keep",
   -1, "do local _ <close> = V$block$~end", -1, "note(V + 1, $var_int or 0, $any)",
}
rules.callbacks = {
   -1, "table.sort({3, 1, 2}, function(p, q) $var_int = p * q return p < q end)",
   -1, "note(string.gsub('abc', '.', function(c) $var_any = c return $var_int end))",
   -2, "$var_any = coroutine.wrap($callee)($arguments)", -2, "$var_any = pause($values)",
   -1, "note(pcall(function() $var_int:1 = $1 + 1 error({$var_any}) end))",
   -1, "if $late then set_local('$var_int', call) end", -1, "if $late then set_local('$var_any', $any) end",
   -1, "if call == 1$small then grow_stack() end", -1, "if call == 1$small then collectgarbage() end",
}

-- The same few places are read and written again and again, through tables and keys that may or may not be the same.
rules.index = { -4, "$var_key", -1, "1", -1, "2", -1, "$var_key + 0.0", -1, "$var_key % 3 + 1" }
rules.row = { -5, "$var_row", -1, "GRID[$var_key]" }
rules.place = { -6, "$row[$index]", -2, "$var_row.x", -1, "$var_row[NAMES[$var_key]]" }
rules.stored_number = { -2, "call", -1, "call / 2", -2, "$place", -1, "$place + 1", -1, "$var_num" }
rules.access = {
   -4, "$place:1 = $1 + $place", -3, "$place = $stored_number", -3, "$var_num = $place - $place * 2",
   -2, "$place:1, $place:2 = $2, $1", -2, "$var_num = $place:1 $place = $stored_number $var_num = $1",
   -1, "$place:1 = nil $var_any = $place $1 = call", -1, "$place:1 = 's' $var_any = $place $1 = 0.5",
   -1, "table.insert($var_row:1, table.remove($1, 1))", -1, "table.insert($var_row:1, 1, table.remove($1))",
   -1, "rawset($row, $index, call)", -1, "GRID[$var_key] = $var_row", -1, "$var_key = $var_key % 3 + 1",
   -1, "if $condition then $place = $stored_number end", -1, "$var_row = $row", -1, "poke($row, $var_key, call)",
   -1, "if $late then table.sort($row) end", -1, "if $late then table.move($var_row, 1, 2, 2, $var_row) end",
}
rules.accesses = { -1, "$access\n$access", -2, "$access\n$access\n$access\n$access" }
rules.places = {
   -1, "local $new_row, $new_row, $new_key, $new_key = R, GRID[call % 3 + 1], call % 3 + 1, call // 4 % 3 + 1$keep",
}
rules.arrays = {
   -2, "$places\n$accesses\nnote($var_row, $var_num)",
   -2, "$places\nfor $new_key = 1, 3 do$in\n$accesses\nend\nnote($var_row, $var_num)",
   -2, "$places\nfor _ = 1, 4 do\n$accesses\nend\nnote($var_row, $var_num)",
   -1, "$places\ndo local function move() $var_key:1 = $1 % 3 + 1 $var_row = $row end\n" ..
      "for _ = 1, 4 do\n$accesses\nmove()\n$access\nend end\nnote($var_row, $var_num)",
}
rules.rows = { 1, [[
local R, NAMES = {1, 2, 3, x = 4, y = 5}, {'x', 'y', 'x'}
local GRID = {R, {0.5, 1.5, 2.5, x = 0.25, y = 1}, {y = 2, x = 7, 7, 8.5, 9}}
local function poke(row, key, value) row[key] = value end]] }

-- More values at once than there are registers.
rules.ints = { -1, "$var_int + 1, $var_int * 3, $int, call + 2, $var_int - call" }
rules.nums = { -1, "$var_num + 0.5, $var_num * 1.5, $num, call / 2, $var_num / 3, call * 0.25, $var_int + 0.5" }
rules.pressure = {
   -2, "note($ints, $ints, $any)", -1, "note($nums, $nums, $any)", -1, "note({$ints, $nums, $ints})",
   -2, "local $new_int, $new_int, $new_int, $new_int, $new_int = $ints$keep",
   -1, "local $new_num, $new_num, $new_num, $new_num, $new_num, $new_num, $new_num = $nums$keep",
   -1, "note($ints, $ints, $callee($arguments))",
}

-- ---- Programs ----

rules.result = {
   -3, "$var_int, $var_num, $var_any", -2, "$any", -3, "$values", -2, "$callee($arguments)", -1, "",
   -1, "$var_int, $var_int, $var_num, $var_obj.x, $values",
}

local function define_function(self, statement_count)
   local mark = #self.declared
   for _, parameter in ipairs { { "int", "i" }, { "num", "n0" }, { "any", "a" } } do
      self:declare(parameter[1], parameter[2])
      self:declare(parameter[1], parameter[2]) -- twice, to be picked more than the upvalues
   end
   self.is_vararg = self:random(5) == 1
   local padding = self.is_wide and "local _" .. (", _"):rep(55 + self:random(60)) .. " = call\n" or ""
   local text = ("local function f%d(i, n0, a%s)\n%s%s\nreturn %s\nend"):format(self.callee_count + 1,
      self.is_vararg and ", ..." or "", padding, statements(self, statement_count), line(self, "result"))
   self.is_vararg, self.callee_count = false, self.callee_count + 1
   self:leave_scope(mark)
   return text
end

rules.metamethod = {
   -2, "function() return call end", -1, "function(_, b) ua = b return ui, b end", -1, "function() end",
   -1, "function(_, b) ui = ui + 1 return {b} end", -1, "function(...) return select('#', ...) end", -1, "count",
}
rules.operand = { 1, [[
local V = setmetatable({method = $metamethod}, {__add = $metamethod:1, __mul = $1, __index = $metamethod:2,
__newindex = $1, __call = $2, __lt = $metamethod:3, __concat = $3, __len = $2, __close = $3})]] }

rules.given_num = { -2, "call", -2, "call / 2", -2, "$late and call or call / 4" }
rules.given_any = {
   -2, "call", -1, "'s'", -1, "nil", -1, "O", -3, "MIXED[call % 13]", -2, "$late and MIXED[call % 13]",
}
rules.given = { -4, "call + 1, $given_num, $given_any", -1, "call, $given_num, $given_any, some(call)" }

function rules.program(self)
   self.families, self.block_depth, self.callee_count, self.is_vararg = {}, 0, 0, false
   self.is_wide = self:random(12) == 1 -- so that inlined frames reach the last slot that a context has
   for index = 1, self:random(2) do self.families[index] = self:pick(FAMILIES) end
   for _, variable in ipairs { { "int", "ui" }, { "num", "un" }, { "any", "ua" }, { "obj", "O" } } do
      self:declare(variable[1], variable[2])
   end
   local parts = {
      "local call, ui, un, ua, O, K, CLASS = 0, 3, 0.5, nil, {x = 1}, {a = pass, b = pass}, {__index = {other = 7}}",
      "local UNSETTLING = {__gc = function() O.passing = 1 O.passing = nil end}",
      table.concat(self.families):find("operators") and line(self, "operand") or "",
      table.concat(self.families):find("arrays") and line(self, "rows") or "",
   }
   for _ = 2, self:random(3) do parts[#parts + 1] = define_function(self, self:random(3) - 1) end
   parts[#parts + 1] = define_function(self, 1 + self:random(4))
   local form = self:random(4) == 1 and "pcall(f%d, %s)" or "f%d(%s)"
   parts[#parts + 1] = ("local function calls() while call < 24 do call = call + 1\n%s\nnote(%s)\nend end"):format(
      self:random(2) == 1 and "if call % 11 == 0 then collect_soon() end" or "",
      form:format(self.callee_count, line(self, "given")))
   parts[#parts + 1] = "run_to_end(calls)\nemit(ui, un, ua, O.x)\n"
   return table.concat(parts, "\n")
end

return rules
