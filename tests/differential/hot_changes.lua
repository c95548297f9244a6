-- What hot-loop programs do to the facts that compiled code relies on. No change calls a generated function, and none
-- makes a function call itself, so programs end.
local rules = {}

-- `turn` goes on from one run of a loop to the next, so a change that ends a run with an error spares the next.
rules.when = {
   -3, "turn == 1$small", -2, "turn == $small$small", -2, "$clock % 1$small == 0", -1, "$clock % $small == 1",
   -1, "turn > $small$small",
}

rules.change = {
   -6, "$type_change", -4, "$shape_change", -4, "$class_change", -3, "$list_change", -3, "$callee_change",
   -2, "$builtin_change", -2, "$operator_change", -2, "$debug_change", -1, "$collection",
}

rules.odd_number = {
   -3, "$small.0", -2, "$clock + 0.0", -3, "$int_edge", -2, "$clock", -1, "$flt_edge", -1, "'1$small'", -1, "vec",
   -1, "$small.5", -1, "MIXED[$clock % 13]",
}
rules.type_change = {
   -4, "$var_int = $odd_number", -3, "$var_flt = $odd_number", -1, "$var_flt = $flt_edge",
   -1, "$var_any = MIXED[$clock % 13]", -1, "$var_str = $str_literal", -1, "$var_str = ''",
   -2, "$var_obj.$field = $odd_number", -1, "$var_seq[$small] = $odd_number", -1, "set_u($odd_number)",
   -1, "_ENV[GLOBALS[$clock % 2 + 1]] = $odd_number", -1, "rawset(_ENV, 'global_int', $odd_number)",
}

rules.shape_change = {
   -3, "$var_obj = $fresh_object", -3, "$var_obj = $var_obj", -3, "$var_obj.$field = nil",
   -3, "$var_obj.$field = $clock", -2, "$var_obj[$key] = $clock", -1, "$var_obj[$key] = nil",
   -2, "rawset($var_obj, '$field', $clock)", -1, "for k = 1, 70 do $var_obj['f' .. k] = k end",
   -1, "$var_obj['f' .. $clock] = 1", -1, "$var_obj = proxy", -1, "$var_obj = $class", -1, "_ENV['g' .. $clock] = 1",
   -1, "global_any = nil", -1, "setmetatable(_ENV, {__index = $class})",
   -1, "_ENV = setmetatable({global_int = 7}, {__index = _ENV})",
}

rules.handler = { -1, "A", -1, "B", -1, "{x = 8, y = 9, w = 0.5}", -2, "$index_function", -1, "proxy", -1, "nil" }
rules.index_function = { -2, "function(_, k) $effect return A[k] end", -1, "function(_, k) return rawget(A, k) end" }
rules.method = {
   -2, "function(self) return $small end", -1, "function(self, a) $effect return a or 0 end", -1, "count",
   -1, "function(self) return self.y, 1 end", -1, "rawlen", -1, "vec",
}
rules.class_change = {
   -3, "$class.$field = $clock", -1, "$heir.$field = nil", -3, "$class.get = $method", -1, "$var_obj.get = $method",
   -1, "$heir.get = nil", -1, "rawset($class, 'get', $method)", -2, "$heir.__index = $handler",
   -1, "$heir:1.__index = $1", -1, "$heir[KEYS[5]] = $handler", -1, "rawset($heir, '__index', $handler)",
   -3, "setmetatable($var_obj, $class)", -1, "setmetatable($var_obj, nil)", -1, "setmetatable(C, A)",
   -1, "setmetatable($heir, {__index = $handler})", -1, "debug.setmetatable($var_obj, $class)",
   -1, "$class.__newindex = $storer", -1, "$class.__newindex = nil", -1, "for k = 1, 70 do $class['f' .. k] = k end",
   -1, "$class.__eq = function() return turn % 2 == 0 end", -1, "$class.__metatable = 'locked'",
   -1, "$class[$key] = $clock", -1, "$class.__gc = pass",
}
rules.heir = { -1, "B", -1, "C" }
rules.storer = { -1, "sink", -1, "rawset", -2, "function(t, k, v) $effect rawset(t, k, v) end", -1, "function() end" }

rules.list_change = {
   -2, "$var_seq = $fresh_list", -2, "$var_seq = $var_seq", -2, "$var_seq[$small] = nil", -1, "$var_seq:1[#$1] = nil",
   -1, "for k = 1, 20 do $var_seq[k] = k end", -1, "for k = 1, 20 do $var_seq[k] = nil end", -1, "$var_seq[100] = 1",
   -1, "$var_seq[0] = 1", -1, "$var_seq[0.5] = 1", -1, "table.move({9, 8, 7}, 1, 3, $small, $var_seq)",
   -4, "setmetatable($var_seq, $list_metatable)", -1, "setmetatable($var_seq, LIST)", -1, "LIST.__len = count",
   -1, "LIST.__index = {1, 2, 3, 4, 5, 6, 7}", -1, "LIST.__newindex = $storer",
}
rules.list_metatable = {
   -1, "nil", -1, "{}", -1, "{__index = function(_, k) $effect return k == $small and k or nil end}",
   -1, "{__index = {1, 2, 3, 4, 5, 6, 7}}", -1, "{__newindex = $storer}", -1, "{__len = function() return $small end}",
   -1, "{__pairs = function() return upto, 3, 0 end}",
}

rules.callee = {
   -2, "function(a) return a end", -1, "function(a, b, c, d) return d or $small end",
   -1, "function(...) return ... end", -1, "function(a) $effect return a, 1 end", -1, "adder($clock)", -1, "math.abs",
   -1, "count", -1, "vec", -1, "function(a) return tonumber(a) end",
   -1, "function(a) return (function() return a end)() end",
   -1, "coroutine.wrap(function(a) while true do a = coroutine.yield(a) end end)",
}
rules.leaf = { -1, "f", -1, "g", -1, "lib.h" }
rules.callee_change = {
   -4, "$leaf = $callee", -2, "$leaf = $leaf", -1, "outer = $leaf", -1, "outer, global_fun = global_fun, outer",
   -1, "lib = {h = $callee}", -1, "two = $callee", -1, "CALLEES[$small] = $callee",
}

rules.builtin_change = {
   -2, "math.floor = math.ceil", -1, "floor = $callee", -1, "math.abs = $callee", -1, "max = math.min",
   -1, "math.min, math.max = math.max, math.min", -1, "math.sqrt = math.cos",
   -1, "math = setmetatable({}, {__index = math})", -1, "type = function() return 'number' end", -1, "type = math.type",
   -1, "pairs = ipairs", -1, "ipairs = pairs", -1, "ipairs = function() return upto, 3, 0 end",
   -1, "next = function() end", -1, "setmetatable = wrap(setmetatable)", -1, "table.insert = wrap(table.insert)",
   -1, "table.insert = rawequal", -1, "string.byte = string.len", -1, "string.sub = wrap(string.sub)",
   -1, "string.byte = wrap(string.byte)", -1, "select = count", -1, "assert = pass", -1, "pcall = wrap(pcall)",
   -1, "getmetatable('').__index = {byte = count, sub = pass}",
}

-- Metamethods run this. It does no arithmetic on what a change can reach, since that could call them again.
rules.effect = {
   -6, "ticks = ticks + 1", -2, "u = turn", -1, "v = turn / 2", -1, "rawset(o, 'x', turn)", -1, "global_int = turn",
   -1, "pause()", -1, "if $rarely then $intrusion end",
}
rules.rarely = { -1, "turn == 1$small", -1, "turn % 2$small == 0" }
rules.event = {
   -3, "__add", -2, "__mul", -1, "__sub", -1, "__unm", -1, "__len", -1, "__call", -1, "__concat", -1, "__lt",
   -1, "__le", -1, "__eq", -1, "__band",
}
rules.metamethod = {
   -3, "function() $effect return $small end", -1, "function(a, b) return a == vec and turn or 2, b end", -1, "count",
   -1, "function(...) $effect return count(...) end", -1, "function() return 2.0 end",
}
rules.operator_change = {
   -2, "vec, twin = userdata(1, VECTOR), userdata(2, VECTOR)", -1, "proxy = userdata(3, PROXY)",
   -1, "proxy = userdata(3, {__index = A, __newindex = sink})",
   -5, "VECTOR.$event = $metamethod", -1, "VECTOR.$event = nil", -1, "VECTOR.__lt = function() end",
   -1, "for k = 1, 70 do VECTOR['f' .. k] = k end", -1, "vec, twin = twin, vec", -1, "vec = $small",
   -1, "PROXY.__index = function() $effect return $small end", -1, "PROXY.__newindex = $storer",
   -1, "rawset(proxy, '$field', $clock)", -1, "debug.setmetatable($primitive, VECTOR)",
   -1, "debug.setmetatable(0, {__add = function() return 9 end, __index = A})",
}
rules.primitive = { -2, "0", -1, "nil", -1, "true" }

rules.local_name = { -3, "i1", -2, "i2", -1, "i4", -2, "x1", -1, "x3", -2, "a", -1, "b", -1, "u", -1, "any" }
rules.plain_value = { -2, "turn", -2, "$small.0", -1, "'$small'", -1, "vec", -1, "$int_edge" }
rules.upvalue_name = { -2, "u", -1, "v", -1, "z" }
rules.intrusion = {
   -3, "set_local('$local_name', $plain_value)", -1, "set_local('mine', $fresh_plain_object)", -2, "emit_frames()",
   -2, "emit(debug.traceback('here'))", -1, "emit(debug.getinfo(1, 'l').currentline, debug.getinfo(1, 't').istailcall)",
   -1, "debug.setupvalue(get_u, 1, $plain_value)", -1, "trace('l', 1$small)", -1, "trace('cr', $small)",
   -1, "trace('l', $small, '$local_name', $plain_value)", -1, "disturb($small$small)", -1, "error('raised', $level)",
   -1, "$collection", -1, "grow_stack()", -2, "$join",
}
rules.fresh_plain_object = { -1, "{y = 1, w = 2.5, x = 3}", -1, "C" }
rules.level = { -2, "1", -1, "2", -1, "0" }
rules.debug_change = { -1, "$intrusion" }
rules.collection = { -1, "collectgarbage()", -3, "collectgarbage('step')" }

-- A VM that has once joined upvalues is more careful from then on, so only the last programs of a batch do it.
function rules.join(self)
   return self:expand((self.seed - 1) % 500 >= 400 and "joining" or "collection")
end
rules.joiner = { -2, "loop", -1, "get_u", -1, "set_u", -1, "$leaf" }
rules.joining = { -1, "join($joiner, '$upvalue_name', $joiner, '$upvalue_name')", -1, "join($joiner, 'u', bump, 'i1')" }

return rules
