-- The grammar of expressions, by type: int, flt, str, seq (a sequence of integers that is never aliased), rec (any
-- table), meta (a metatable), fun, and any. Nothing here may show what changes from run to run: addresses, or where
-- `next` puts a string or an object. Strings stay short, because every assignment to a str cuts them.
local rules = {}

local function words(text)
   local rule = {}
   for word in text:gmatch("%S+") do
      rule[#rule + 1], rule[#rule + 2] = -1, word
   end
   return rule
end

rules.small = words "0 1 1 2 2 3 4 5 7"
rules.positive = words "1 2 3 4 5 7 8 10 16 255 256 1000003 4294967296 9223372036854775807"
rules.shift = words "0 1 3 8 31 32 62 63 64 65 (-1) (-63) (-64) 1000"
rules.int_literal = {
   -4, "$small", -1, "(-$small)", -2, "$int_edge",
}
rules.int_edge = words [[127 128 (-128) 255 256 32767 65536 8388607 8388608 (-8388608) (-8388609) 2147483647 2147483648
   (-2147483649) 0xFFFFFFFF 9007199254740992 9007199254740993 (-9007199254740993) 9223372036854775807
   0x8000000000000000 0xFFFFFFFFFFFFFFFF math.maxinteger math.mininteger]]
rules.flt_literal = words [[0.0 (-0.0) 0.5 1.0 (-1.0) 2.0 3.0 1.5 (-2.5) 0.1 64.0 1e15 1e100 1e308 5e-324 (2^31) (2^53)
   9007199254740994.0 (2^63) (-2^63) 9223372036854774784.0 9223372036854775808 math.huge (-math.huge) (0/0) 0x1p-1]]
rules.str_literal = {
   -6, '"$field"', -3, "$numeral", -1, '""', -1, '"a b,c"', -1, '"Hello, World"', -1, [["z\0\u{20AC}\xff"]],
   -1, '"forty bytes make the longest short text."', -1, '"forty-one bytes make the first long text."',
}
rules.numeral = words [["1" "10" "-3" "2.5" "0x10" "1e2" "\t7\n" "9223372036854775808" "1x" "3.0"]]
rules.literal = { -5, "$int_literal", -4, "$flt_literal", -3, "$str_literal", -1, "nil", -1, "true", -1, "false" }
rules.field = words "x x x y y z id next name n k1 k17 k31 k32 k33"
rules.method = words "run run step x"
rules.arithmetic = words "+ + - - * * / // % ^"
rules.bitwise = words "& | ~ << >>"
rules.order = words "< <= > >="
rules.equality = words "== ~="
rules.operator = { -6, "$arithmetic", -3, "$bitwise", -4, "$order", -2, "$equality", -1, "..", -1, "and", -1, "or" }
rules.unary = { -2, "- ", -1, "~ ", -1, "not " }

rules.int = {
   -8, "$var_int", -3, "$var_index", -1, "$var_constant", -5, "$int_literal",
   6, "($int +$~$int)", 3, "($int$~- $int)", 3, "($int * $int)", 2, "($int // $positive)", 2, "($int % $positive)",
   1, "($int // ($int | 1))", 1, "($int % ($int | 1))", 1, "($int % -$positive)", 3, "($int $bitwise$~$int)",
   1, "($int << $shift)", 1, "($int >> $shift)", 1, "(- $int)", 1, "(~ $int)", 1, "#$str", 2, "#$var_seq",
   2, "($condition and $int or $int)", 1, "($var_seq[$position] or $int)", 1, "math.abs($int)",
   1, "math.max($int, $int)", 1, "math.min($int, $int, $int)", 1, "(math.tointeger($num) or 0)",
   1, "select('#', $values)", 1, "(string.byte($str, $position) or 0)", 1, "($str:find($pattern) or 0)",
   1, "math.floor($int)", 1, "math.fmod($int, $positive)",
}
rules.flt = {
   -6, "$var_flt", -4, "$flt_literal",
   5, "($flt $arithmetic$~$num)", 4, "($num$~$arithmetic $flt)", 2, "($int / $int)", 1, "($num ^ $small)",
   1, "(- $flt)", 1, "math.sqrt($num)", 1, "math.abs($flt)", 1, "math.fmod($flt, $num)", 1, "math.sin($num)",
   1, "($condition and $flt or $flt)", 1, "($int + 0.0)",
}
rules.num = {
   -3, "$var_int", -3, "$var_flt", 6, "$int", 5, "$flt", 1, "math.floor($flt)", 1, "math.ceil($flt)",
   1, "math.max($num, $num)", 1, "math.min($num, $num)", 1, "(tonumber($str) or 0)", 1, "(math.modf($flt))",
}
rules.position = { -4, "$small", -3, "$var_index", -1, "(-$small)", 1, "($int % 6)", 1, "$int_edge" }
rules.pattern = words [["%a+" "(%d)(%d?)" "." "^%s*" "[^,]*" "l+" "()x()" "%f[%w]%w" "" "t.-t" "%bxy" "(.)%1"]]
rules.str = {
   -6, "$var_str", -4, "($str_literal)",
   3, "($str ..$~$str)", 2, "($str .. $int .. $str)", 1, "($int .. $str)", 1, "$str:sub($position, $position)",
   1, "string.sub($str, $position)", 1, "$str:upper()", 1, "$str:reverse()", 1, "$str:rep($small % 3, '-')",
   1, "tostring($int)", 1, "type($any)", 1, "math.type($num)", 1, "($str:match($pattern) and $str or '')",
   1, "($str:gsub($pattern, '<%0>', 3))", 1, "string.format('%5d|%x|%q', $int, $int, $str)",
   1, "string.char($int & 255)", 1, "table.concat($var_seq, ','):sub(1, 30)",
   1, "(ordinary($flt) .. '')", 1, "string.format('%.3f|%g', $int, ordinary($flt))",
}

-- Where line events are compared, a function inside a condition must not make that span lines.
function rules.condition(self)
   local text = self:expand("test")
   return self.breaks_lines and text or (text:gsub("\n", " "))
end
rules.test = {
   -2, "$var_int $order $int_literal", -1, "$var_any", -1, "$var_index % 2 == 0",
   5, "$num $order$~$num", 2, "$num $equality $num", 2, "$int_literal $order $num", 2, "$num $order $flt_literal",
   1, "$flt_literal $order $num", 1, "$str $order $str", 2, "$any $equality $literal", 1, "$literal $equality $any",
   2, "$any$~$equality $any", 2, "not ($condition)", 3, "($condition and$~$condition)",
   3, "($condition$~or $condition)",
   1, "$any", 1, "rawequal($any, $any)", 1, "next($var_rec) == nil", 1, "$literal",
}

rules.scalar = { -2, "$literal", 2, "$int", 2, "$flt", 2, "$str" }
rules.any = {
   -6, "$var_any", -3, "$literal", -2, "$var_rec", -1, "$var_fun",
   4, "$int", 2, "$flt", 2, "$str", 2, "($condition)", 6, "$var_rec.$field", 3, "$var_rec[$key]", 2, "$rec",
   2, "($any and $any)", 2, "($any or $any)", 1, "($condition and $any or $any)", 1, "not $var_any", 2, "($call)",
   1, "$fun", 1, "rawget($var_rec, $key)", 1, "($varargs)", 1, "(select($small + 1, $values))",
}

-- Never ends in a comparison, `and` or `or`: Lua 5.4.4 miscompiles those as the key of an upvalue.
rules.key = {
   -5, "$small", -4, "$var_index", -4, '"$field"', -1, "2.0", -1, "1.5", -1, "true", -1, "(-1)", -1, "KEY",
   -1, "$str_literal", -2, "$var_str", -1, "$var_int", 2, "$var_index + $small", 2, "'k' .. $var_index",
   1, "$var_index + 0.0", 1, "$int_edge", 1, "2^53", 1, "($var_int & 63)",
}

rules.values = {
   -3, "$var_any", -2, "$var_int, $literal", 4, "$any", 4, "$any,$~$any", 2, "$any, $any, $any", 2, "$any, $call",
   2, "$call", 2, "$varargs", 1, "$any, $varargs", 1, "table.unpack($var_rec, 1, $small)", 1, "nil, $any, nil",
   1, "select(-1, $any, $values)", 1, "$str:byte(1, 3)",
}
function rules.varargs(self)
   return self.is_vararg and "..." or "pass(1, nil)"
end

rules.call = {
   -2, "$var_fun($var_any)", -1, "pass()", 5, "$var_fun($values)", 2, "pcall($var_fun, $values)", 1, "pass($values)",
   1, "xpcall($fun, $handler, $values)", 1, "pause($values)", 1, "pcall(pcall, $var_fun, $any)",
   1, "pcall(error, $any)",
}
rules.handler = { -2, "pass", -1, "function(e) return {e} end", -1, "type" }

rules.fields = {
   -3, "x = $var_int, y = $literal", -1, "$field = $var_any", 3, "$field = $any", 4, "$field = $any,$~$fields",
   1, "[$key] = $any, $fields", 1, "$method = $fun, $fields",
}
function rules.wide_fields(self)
   local fields = {}
   for index = 1, self:pick { 8, 17, 31, 32, 33, 40 } do fields[index] = "k" .. index .. " = " .. index end
   return table.concat(fields, ", ")
end
function rules.many_items(self)
   local items = {}
   for index = 1, self:pick { 8, 27, 28, 29, 50, 51, 70 } do
      items[index] = self:random(9) == 1 and self:variable("int") or index
   end
   return table.concat(items, ", ")
end
rules.rec = {
   -3, "$var_rec", -2, "{}", -2, "{x = $var_int, y = $var_any}", 5, "{$fields}", 3, "{$values}",
   2, "{$fields; $values}",
   1, "{$wide_fields}", 1, "{$many_items, $values}", 4, "setmetatable({$fields}, $meta)", 2, "setmetatable({}, $meta)",
   1, "table.pack($values)",
}
rules.seq = { -2, "{}", -2, "{3, 1, 2}", 3, "{$int, $int, $int, $int}", 1, "{$many_items}", 1, "{$str:byte(1, 9)}" }

rules.event = words [[__add __sub __mul __div __mod __pow __idiv __band __bor __bxor __shl __shr __unm __bnot __concat
   __len __eq __lt __le __call __index __index __newindex __close]]
rules.metafields = {
   -4, "__index = $var_rec", -1, "__newindex = $var_rec", -1, "__name = 'Named'", -3, "$event:1 = spy('$1', $literal)",
   3, "$event = $fun", 4, "$metafields, $metafields",
}
rules.meta = { -5, "$var_meta", -1, "SPY", 3, "{$metafields}" }

rules.fun = {
   -2, "$var_fun", -1, "pass",
   3, "function($new_any, $new_any)$in $body end", 2, "function($new_any, ...)$in $vararg_body end",
   1, "function() $body end", 1, "function(...) $vararg_body end",
}

return rules
