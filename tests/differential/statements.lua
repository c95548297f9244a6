-- The grammar of statements and whole programs. Every loop has a fixed bound, and every generated function burns fuel,
-- so programs end. The helpers they call are in helpers.lua.
local rules = {}

local MAX_LOOP_DEPTH = 3

-- Statements at one level. Blocks restart the depth count, and the budget keeps them finite.
local function statements(self, most)
   local lines, depth = {}, self.depth
   self.depth = depth // 2 + 1
   for index = 1, self:random(most) do lines[index] = self:expand("statement") end
   self.depth = depth
   return "\n" .. table.concat(lines, "\n") .. "\n"
end

local function scoped(self, most, ending)
   local mark = #self.declared
   local text = statements(self, most) .. (ending and self:expand(ending) .. "\n" or "")
   self:leave_scope(mark)
   return text
end

function rules.block(self)
   return scoped(self, 3)
end

function rules.loop_body(self)
   if self.loop_depth == MAX_LOOP_DEPTH then return self:expand("observation") end
   local was_in_loop = self.is_in_loop
   self.is_in_loop, self.loop_depth = true, self.loop_depth + 1
   local text = scoped(self, 3)
   self.is_in_loop, self.loop_depth = was_in_loop, self.loop_depth - 1
   return text
end

local function function_body(self, is_vararg, most)
   local was_in_loop, was_vararg = self.is_in_loop, self.is_vararg
   self.is_in_loop, self.is_vararg = false, is_vararg
   local text = "burn()" .. scoped(self, most, "ending")
   self.is_in_loop, self.is_vararg = was_in_loop, was_vararg
   return text
end

function rules.body(self) return function_body(self, false, 2) end
function rules.vararg_body(self) return function_body(self, true, 2) end

function rules.leave(self)
   return self.is_in_loop and self:random(3) > 1 and "break" or self:expand("ending")
end

rules.ending = {
   -1, "", -1, "return", -2, "return $var_any", 4, "return $values", 2, "return $call", 1, "return $condition",
}

rules.statement = {
   -4, "$observation", -3, "$assignment", -1, "$collection",
   6, "$observation", 9, "$assignment", 8, "$declaration", 8, "$table_change", 4, "$sequence_change", 5, "$branch",
   7, "$loop", 6, "$risk", 4, "$probe", 3, "$call", 5, "$scenario",
}

rules.observation = {
   -3, "emit($var_int, $var_flt)", -2, "emit($var_any)", -2, "emit($var_rec.$field)", -1, "emit($var_rec)",
   -1, "emit($var_seq, $var_str)", 5, "emit($values)", 2, "emit($num)", 1, "emit($condition)",
   1, "emit(#$var_rec)", 1, "emit(#{$any, nil, $int}, #{nil, $values, 0})", 1, "emit_locals()",
   1, "emit(census($var_rec))", 1, "emit(rawlen($var_seq), $var_seq:1[#$1])",
}

rules.collection = {
   -4, "collectgarbage('step')", -1, "collectgarbage()", -1, "collectgarbage('incremental')",
   -1, "collectgarbage('generational')",
}

rules.assignment = {
   -3, "$var_int:1 = $1 + $int_literal", -1, "$var_any = $literal", 4, "$var_int = $int", 3, "$var_flt = $flt",
   2, "$var_str = $str:sub(1, 50)", 4, "$var_any = $any", 2, "$var_rec = $rec", 1, "$var_fun = $fun",
   1, "$var_any:1 = $condition and $1 or $any", 1, "$var_any:1 = {$1, x = $1}", 1, "$var_any:1 = {x = $any, y = $1}",
   1, "$var_int:1, $var_int:2 = $2, $1 + $2", 2, "$var_any, $var_any, $var_rec.$field = $values",
   1, "$var_int:1, $var_rec[$1] = $small, $any", 1, "$var_rec:1.$field, $1 = $any, $rec",
   1, "$var_rec:1, $1[$key], $1.$field = $rec, $values",
}

rules.declaration = {
   3, "local $new_int = $int$keep", 2, "local $new_flt = $flt$keep", 1, "local $new_str = $str:sub(1, 50)$keep",
   3, "local $new_any, $new_any = $values$keep", 1, "local $new_any$keep", 4, "local $new_rec = $rec$keep",
   1, "local $new_seq = $seq$keep", 2, "local $new_meta = {$metafields}$keep", 2, "local $new_fun = $fun$keep",
   1, "local $new_constant <const> = $int_literal$keep", 1, "local function $new_fun$keep(...) $vararg_body end",
   1, "local $new_unused <close> = $closable",
}
rules.closable = {
   -5, "closer($small)", -1, "nil", -1, "SPIED", 2, "setmetatable({}, {__close = $fun})", 1, "closer($small, $any)",
}

rules.table_change = {
   8, "$var_rec.$field = $any", 3, "$var_rec.$field = nil", 5, "$var_rec[$key] = $any", 2, "$var_rec[$key] = $literal",
   2, "$var_rec[$key] = nil", 1, "rawset($var_rec, $key, $any)", 3, "setmetatable($var_rec, $meta)",
   1, "setmetatable($var_rec, nil)", 2, "$var_meta.__index = $var_rec", 2, "$var_meta.$event = nil",
   2, "$var_meta.$event:1 = spy('$1', $any)", 1, "rawset($var_meta, '$event', $fun)",
   1, "function $var_rec:$method($new_any)$in $body end", 1, "for i = 1, $bulk do $var_rec['k' .. i] = i end",
   1, "for i = $bulk, 1, -1 do $var_rec[i] = i end", 1, "for i = 1, $bulk, $small + 1 do $var_rec[i] = nil end",
   1, "table.move($var_rec, 1, $small, $small + 1, $var_rec)",
   2, "do local t, n = $var_rec, 0 for k, v in $traversal do n = n + 1 if $selection then t[k] = $replacement end "
      .. "if n == 2 then $collection end end emit(n, t) end",
}
rules.bulk = { -2, "4", -1, "9", -1, "31", -1, "33", -1, "70" }
rules.traversal = { -3, "pairs(t)", -2, "next, t", -1, "function(_, k) return next(t, k) end" }
rules.selection = { -2, "true", -1, "type(k) == 'string'", -1, "math.type(v) == 'integer' and v % 2 == 0" }
rules.replacement = { -3, "nil", -1, "{v}", -1, "false" }

rules.sequence_change = {
   3, "do local v = $int $var_seq:1[#$1 + 1] = v end", 2, "table.insert($var_seq, $int)",
   1, "table.insert($var_seq, 1, $int)", 2, "emit(table.remove($var_seq))", 1, "emit(table.remove($var_seq, 1))",
   1, "$var_seq:1[#$1] = nil", 1, "table.sort($var_seq)", 1, "table.sort($var_seq, function(a, b) return a > b end)",
   1, "for k, v in pairs($var_seq) do $var_int:1 = $1 * 31 + k ~ v end",
   1, "emit(pcall(table.insert, $var_seq, $position, 1))",
}

rules.branch = {
   4, "if $condition then $block end", 3, "if $condition then $block else $block end",
   1, "if $condition then $block elseif $condition then $block else $block end", 2, "if $condition then $leave end",
   1, "do $block end", 1, "do if $condition then goto $new_label:1 end do $block end ::$1:: end",
}

rules.limit = { -3, "3", -2, "4", -1, "0", -1, "2.5", -1, "$var_index % 4" }
rules.bound = {
   -2, "$int_literal", -2, "$flt_literal", -1, "math.maxinteger - 1", -1, "math.mininteger + 1", 2, "$num",
}
rules.loop = {
   6, "for $new_index = 1, $limit do$in $loop_body end", 2, "for $new_index = 3, 1, -1 do$in $loop_body end",
   1, "for $new_int = 1, 6, 2 do$in $loop_body end", 1, "for $new_flt = 1, 2, 0.5 do$in $loop_body end",
   1, "do local n = 0 for i = $bound, $bound do emit(i) n = n + 1 if n > 3 then break end end end",
   1, "try(function(...) local n = 0 for i = $bound, $bound, $bound do emit(i) n = n + 1 "
      .. "if n > 3 then break end end end)",
   2, "for $new_index:1, $new_any in ipairs($var_rec) do$in if $1 > 4 then break end $loop_body end",
   1, "for $new_index:1, $new_int in ipairs($var_seq) do$in if $1 > 4 then break end $loop_body end",
   1, "for $new_index, $new_any, $new_any in upto, 3, 0 do$in $loop_body end",
   1, "for $new_index in upto, 3, 0, $closable do$in do $loop_body end end",
   2, "do local $new_index:1 = 0$in while $1 < 3 and ($condition) do $1 = $1 + 1 $loop_body end end",
   1, "do local $new_index:1 = 0$in repeat $1 = $1 + 1 local $new_int = $int$in do $loop_body end "
      .. "until $1 > 2 or $condition end",
   1, "for $new_index = 1, 3 do$in if $condition then goto $new_label:1 end do $loop_body end ::$1:: end",
   1, "do for $new_index = 1, 2 do for $new_index = 1, 2 do$in do $loop_body end if $condition then "
      .. "goto $new_label:1 end end end ::$1:: end",
   1, "repeat local $new_index:1 = 0$in ::$new_label:2:: local $new_any:3 = $1$in $var_fun = function() return $3 end "
      .. "$1 = $1 + 1 do $loop_body end if $1 < 3 then goto $2 end until true",
}

-- Operations that often fail, to compare the wording, the line and the variable that gets the blame.
rules.operand = {
   -4, "$var_any", -2, "$var_rec", -3, "$literal", -2, "$var_rec.$field", -1, "missing", -1, "$var_str", -1, "SPIED",
   -1, "$var_rec[$small]", -1, "$var_constant", 2, "$any",
}
rules.object = {
   -4, "$var_any", -2, "$var_rec.$field", -1, "missing", -1, "$var_rec[$key]", -1, "$var_str", 1, "($any)",
}
-- Only the last step of a chain of `..` may call a metamethod: Debian's 5.4.4 reads freed memory after an earlier one.
rules.hazard = {
   8, "return $operand$~$operator$~$operand", 2, "return $unary$operand", 1, "return #($scalar)",
   1, "return $operand .. $scalar$~.. $scalar", 3, "return $object$~.$field", 1, "return $object[$key]",
   2, "$object.$field$~= 1", 1, "$var_rec[$scalar_key] = 1", 2, "return ($object($values))", 1, "return $object($any)",
   3, "return $var_rec:$method($values)", 1, "$object:$method()", 1, "error($any, $small % 3)", 1, "assert($values)",
   1, "if $operand $order $operand then return 1 end", 1, "for _ = $operand, $operand do break end",
   1, "for _ in $scalar do break end", 1, "local c <close> = $operand", 4, "return $library($values)",
}
rules.scalar_key = { -1, "nil", -1, "0/0", -2, "$var_flt", -1, "missing" }
rules.risk = {
   1, "emit(xpcall(function(...) $hazard end, debug.traceback))",
   4, "try(function(...) $hazard end)", 3, "try(function(...) local $new_any, $new_any = $values$in;\n$hazard end)",
}

rules.library = {}
for name in ([[math.floor math.ceil math.abs math.sqrt math.fmod math.tointeger math.type math.ult math.max math.min
   math.modf math.exp math.log math.cos string.byte string.char string.sub string.len string.upper string.lower
   tonumber type rawequal rawget select getmetatable assert utf8.char utf8.len]]):gmatch("%S+") do
   table.insert(rules.library, -1)
   table.insert(rules.library, name)
end

-- One site meets values of every type.
rules.site = {
   6, "return a $operator $literal", 6, "return $literal $operator a", 5, "return a $operator b",
   3, "if a $comparison $literal then return 1 else return 2 end",
   3, "if not ($literal $comparison a) then return 1 end",
   2, "if not (a $comparison b) then return 1 end", 1, "return $unary a", 1, "a = a $operator a return a",
   1, "return a $operator b $operator $literal", 1, "return $literal $operator $literal", 1, "return a.$field, a[b]",
   2, "return $library(a)", 2, "return $library(a, b)", 1, "local r = $library(a, $literal) return r",
   1, "local t = {} t[a] = b return t, t[b]", 1, "return ('abcdef'):sub(a, b)", 1, "return select(a, b, 2, 3)",
   1, "for i = a, b do return i end", 1, "return a // $int_literal, a % $int_literal",
   1, "return a << $shift, a >> $shift",
}
rules.comparison = { -2, "$order", -1, "$equality" }
rules.probe = { 1, "probe($int_literal, function(a, b) $site end)" }

local PRELUDE = [[
local int, flt, str, any, seq = 3, 2.5, "text", nil, {1, 2, 3}
local base = {x = 1, name = "base", run = pass}
local meta = {__index = base}
local rec, fun = setmetatable({y = 2}, meta), pass
local one, seven <const> = 1, 7
global_int, global_flt, global_str, global_rec = 11, -0.5, "12", {10, 20, x = 30}
local holder = {int = 5, flt = 1e3, rec = {}}
]]

local PRELUDE_NAMES = {
   { "int", "global_int", "holder.int", "int" }, { "flt", "global_flt", "holder.flt", "flt" },
   { "str", "global_str", "str" }, { "any", "global_any", "holder.any", "any" }, { "seq", "seq" }, { "meta", "meta" },
   { "rec", "global_rec", "holder.rec", "base", "rec" }, { "fun", "fun" }, { "index", "one" }, { "constant", "seven" },
}

rules.runner = { -12, "scene", -8, "yielding_scene", -2, "call_traced_scene", -1, "interrupted_scene" }
rules.tracing_runner = { -2, "line_traced_scene", -1, "$runner" }

-- A scene runs twice, so that its second run meets the caches that its first one filled.
function rules.program(self)
   for _, row in ipairs(PRELUDE_NAMES) do
      for index = 2, #row do self:declare(row[1], row[index]) end
   end
   -- Within an expression that spans lines, line events follow the instructions, which are Tycho's own.
   self.breaks_lines = self:random(6) > 1
   local parts, runner = { PRELUDE }, self.breaks_lines and "runner" or "tracing_runner"
   for _ = 1, 3 do
      self.budget = 110
      parts[#parts + 1] = self:expand(runner) .. "(function(...) " .. function_body(self, true, 8) .. "end)\n"
   end
   parts[#parts + 1] = "emit(int, flt, str, any, seq, base, rec, holder, global_int, global_any, global_rec)\n"
   return table.concat(parts)
end

return rules
