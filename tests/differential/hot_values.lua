-- The expressions of hot-loop programs. A variable's type is only what it starts with: hot_changes.lua alters it.
local rules = {}

rules.small = { -1, "1", -1, "2", -1, "3", -1, "4", -1, "5", -1, "7", -1, "8" }
rules.int_edge = {
   -1, "0", -1, "(-1)", -1, "63", -1, "64", -1, "255", -1, "(-128)", -1, "0x7fffffff", -1, "0x80000000",
   -1, "(-0x80000000)", -1, "0xffffffff", -1, "0x100000001", -1, "(1 << 53)", -1, "((1 << 53) + 1)",
   -1, "(-(1 << 53) - 1)", -1, "0x7fffffffffffffff", -1, "0x8000000000000000", -1, "0x7ffffffffffffffd",
   -1, "6364136223846793005",
}
rules.int_literal = { -4, "$small", -1, "(-$small)", -1, "1$small$small", -2, "$int_edge" }
rules.flt_edge = {
   -2, "0.0", -2, "(-0.0)", -2, "(0/0)", -1, "(1/0)", -1, "(-1/0)", -1, "0x1p53", -1, "(-0x1p53)", -1, "0x1p63",
   -1, "(-0x1p63)", -1, "0x1p62", -1, "1e308", -1, "5e-324", -1, "0x1p-1022", -1, "0x1p31", -1, "(-0.5)",
}
rules.flt_literal = { -3, "$small.5", -2, "$small.0", -2, "0.$small", -1, "(-$small.25)", -1, "0.25", -1, "$flt_edge" }
rules.divisor = {
   -8, "$small", -3, "(-$small)", -1, "10", -1, "256", -1, "1000003", -1, "0x7fffffff", -1, "0x100000000",
   -1, "0x100000001", -1, "0x7fffffffffffffff", -1, "0x8000000000000000", -1, "(1 << 62)",
   3, "($int | 1)", 3, "($clock % 9 + 1)", 1, "(2 * $clock - 31)",
}
rules.shift = {
   -4, "$small", -1, "(-$small)", -1, "0", -1, "32", -1, "63", -1, "64", -1, "(-64)", 2, "$clock", 1, "($clock - 20)",
   1, "($int & 63)", 1, "$int",
}

function rules.clock(self)
   return self:variable("clock")
end

rules.int = {
   -14, "$var_int", -3, "$int_literal", -3, "$clock", -3, "$read",
   4, "($int + $int)", 3, "($int - $int)", 3, "($int * $int)", 2, "($int // $divisor)", 3, "($int % $divisor)",
   1, "($int & $int)", 1, "($int | $int)", 2, "($int ~ $int)", 1, "($int << $shift)", 1, "($int >> $shift)",
   1, "(- $int)", 1, "(~$int)", 1, "($condition and $int or $int)", 5, "$chosen_int",
}
rules.flt = {
   -12, "$var_flt", -3, "$flt_literal", -1, "$var_obj.w",
   3, "($flt + $num)", 3, "($num - $flt)", 2, "($flt * $num)", 1, "($flt * 0.5)", 2, "($num / $num)",
   1, "($num / $divisor)", 2, "($int % 100 / 8)", 1, "($flt // $num)", 1, "($num % $flt)", 1, "($flt % $divisor)",
   1, "($num ^ $exponent)", 1, "(- $flt)", 1, "($int + 0.0)", 1, "($flt - 0)",
}
rules.exponent = { -3, "2", -1, "2.0", -1, "0.5", -1, "-1", -1, "0", -1, "$small" }
rules.num = { -3, "$int", -4, "$flt", 1, "($condition and $int or $flt)", 1, "$chosen_num" }
rules.order = { -1, "<", -1, "<=", -1, ">", -1, ">=" }
rules.equality = { -1, "==", -1, "~=" }
rules.condition = {
   -3, "$clock % $small == 0", -1, "$clock > 1$small", -1, "$var_any", -1, "not $var_any",
   3, "$int $order $int", 3, "$num $order $num", 1, "not ($num $order $num)", 2, "$num $equality $num",
   1, "$int_edge + $clock % 3 $order $flt_edge", 2, "$any $equality $any", 1, "$var_str $order $var_str",
   1, "($condition and $condition)", 1, "($condition or $condition)", 1, "type($any) == '$type_name'",
}
rules.type_name = { -2, "number", -1, "nil", -1, "table", -1, "string" }
rules.str_literal = { -2, "'text'", -1, "'x'", -1, "'y'", -1, "'12'", -1, "'\\xff\\0z'", -1, "LONG" }
rules.str = {
   -4, "$var_str", -2, "$str_literal", 1, "('k' .. $clock % 3)", 1, "$var_str:sub($position:1, $1)",
   1, "string.sub($str .. $clock .. $str, -$small)", 1, "type($any)",
}
rules.position = { -3, "$clock % 4 + 1", -1, "$clock % 7 - 2", -2, "1", -1, "-1", -1, "$clock" }
rules.any = {
   -4, "$var_any", -2, "$var_int", -1, "$var_flt", -1, "nil", -1, "true", -1, "false", -2, "$var_obj",
   -3, "$var_obj.$field", -1, "$var_obj[$key]", -2, "$var_seq[$index]", -1, "MIXED[$clock % 13]",
   2, "$num", 1, "$str", 1, "($condition)", 1, "($any or $any)", 1, "($any and $any)",
}

-- Every object has x, y and w, by itself or from its class, until a change takes them away.
rules.field = { -3, "x", -2, "y", -1, "w", -2, "extra", -1, "other" }
rules.key = { -2, "KEYS[$clock % 4 + 1]", -1, "$var_str", -1, "'$field'", -1, "$clock % 3", -1, "LONG", -1, "true" }
rules.index = {
   -4, "$clock % 4 + 1", -2, "$small", -2, "$clock", -1, "$clock % 9 - 1", -1, "$clock % 4 + 1.0", -1, "$clock / 2",
   -1, "#$var_seq", -1, "$int_edge",
}
rules.read = {
   -4, "$var_obj.x", -2, "$var_obj.y", -1, "($var_obj.extra or 0)", -1, "$var_obj[KEYS[$clock % 2 + 1]]",
   -1, "$class.y", -2, "($var_seq[$index] or 0)", -1, "#$var_seq", -1, "#$var_str",
}
rules.class = { -1, "A", -1, "B", -1, "C" }
rules.fresh_object = {
   -2, "{x = $clock, y = 2, w = 0.5}", -1, "{w = 1.5, y = $clock, x = 3}", -3, "setmetatable({x = $var_int}, $class)",
   -1, "setmetatable({}, $class)", -1, "setmetatable({y = 4, extra = nil, x = 5, 6}, $class)",
   -1, "new($class, $clock)", -1, "setmetatable(hashed(), $class)",
}
rules.fresh_list = {
   -2, "{1, 2, 3, 4}", -1, "{}", -1, "{$clock, $var_int, 3.0, 4, 5, 6}", -1, "{1, nil, 3, 4}", -1, "{[1] = 5, [2] = 6}",
   -1, "{pass(7, 8, $clock)}",
}

-- ---- What only some programs have: see `families` in hot_loops.lua ----

rules.builtins_int = {
   -2, "math.floor($int / 3 % 1e9)", -1, "floor($clock * 0.7 - 9)", -1, "math.ceil($clock / -4)",
   -1, "math.floor($int)", -2, "math.abs($int)", -2, "math.min($int, $int)", -2, "max($int, $int)",
   -1, "math.max($int, $int, $int)", -2, "($var_str:byte($position) or 0)",
   -1, "(string.byte($var_str, $position:1, $1) or 0)", -1, "#$str", -1, "select('#', $any, $any)",
   -1, "(select($selector, $int, $int))", -1, "(assert($int, 'message'))", -1, "(math.tointeger($num) or 0)",
   -1, "rawlen($var_seq)", -1, "(rawget($var_obj, 'x') or 0)", -1, "math.fmod($int, $divisor)",
   -1, "(tonumber($var_str) or 0)",
}
rules.selector = { -1, "1", -1, "2", -1, "-1", -1, "$clock % 2 + 1" }
rules.builtins_num = {
   -2, "math.floor($num)", -1, "math.ceil($num)", -2, "math.abs($num)", -2, "math.sqrt($num)", -1, "math.sin($num)",
   -3, "math.min($num, $num)", -3, "max($num, $num)", -1, "math.exp($flt)", -1, "math.huge", -1, "math.pi",
}

rules.calls_int = {
   -6, "$var_fun($int, $num)", -1, "$var_fun($int, $num, $any)", -1, "$var_fun(two($int))", -1, "(two($int))",
   -1, "count($arguments)", -1, "sum($int, $int, two($int))", -1, "down($clock % 5, $int)", -1, "depth($clock % 4)",
   -1, "CALLEES[$clock % $small + 1]($int)",
}
rules.calls_num = { -1, "$var_fun($int, $flt)", -1, "(pass($num))", -1, "sum($num, $num)" }
rules.arguments = {
   -1, "pass()", -2, "$any", -2, "$any, $any", -1, "$any, nil", -1, "two($int)", -1, "$any, $spreader($clock)",
   -1, "table.unpack($var_seq, 1, $clock % 12)",
}

-- A block may be the body of a function that has none.
function rules.dots(self)
   return self.is_vararg and self.block_depth == 0 and "..." or "pass()"
end

rules.objects_int = { -4, "$var_obj:get()", -2, "$var_obj:add($int)", -1, "$class.get($var_obj)", -3, "$read" }
rules.objects_num = { -1, "$var_obj.w", -1, "$var_obj:get()" }

rules.operator = { -3, "+", -1, "-", -2, "*", -1, "/", -1, "%", -1, "//", -1, "^", -1, "&", -1, "<<", -1, ".." }
rules.metamethods_int = {
   -3, "(vec $operator $int)", -2, "($int $operator vec)", -1, "(vec $operator vec)", -1, "(-vec)", -1, "(~vec)",
   -1, "#vec", -2, "vec($int)", -3, "proxy.$field", -1, "proxy[$index]", -1, "(vec $order $int and 1 or 2)",
   -1, "(vec $equality twin and 1 or 2)", -1, "($flt $order vec and 1 or 2)",
}
rules.metamethods_num = { -1, "(vec + $flt)", -1, "($flt_literal * vec)" }

return rules
