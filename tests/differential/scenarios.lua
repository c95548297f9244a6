-- Longer patterns, each aimed at one family of Tycho's shortcuts: they warm a cache, then change what it relied on.
local rules = {}

rules.scenario = {
   5, "$inheritance", 3, "$shapes", 3, "$replaced_library", 4, "$coroutine", 2, "$closures", 1, "$weak",
   1, "$environment",
   2, "$holes",
}

rules.class = { -2, "A", -2, "B", -2, "C", -1, "o" }
rules.link = { -1, "A", -1, "B", -1, "C", -1, "$var_rec" }
rules.member = { -3, "x", -3, "run", -1, "y" }
rules.class_change = {
   -4, "$class.$member = spy('new', i)", -3, "$class.$member = nil", -1, "rawset($class, '$member', pass)",
   -2, "$class.__index = $link", -1, "$class.__index = nil", -1, "$class.__index = spy('__index', pass)",
   -2, "setmetatable($class, $link_or_nil)", -1, "rawset($class, '__ind' .. 'ex', $link)", -1, "$class[1.5] = i",
   -1, "for n = 1, 40 do $class['k' .. n] = n end", -1, "$class.__newindex = $link", -1, "$collection",
   -1, "o = setmetatable({$member = pass}, $class)", -1, "for k in pairs($class:1) do $1[k] = nil end",
   -1, "table.move({pass}, 1, 1, 1, $class)", -1, "$class.$member = false",
   -1, "B = setmetatable({run = spy('reborn')}, A) B.__index = B setmetatable(C, B) collectgarbage()",
}
rules.link_or_nil = { -1, "A", -1, "B", -1, "C", -1, "nil", -1, "{__index = $link}" }
rules.inheritance = {
   1, [[do
local A = {x = 'A', run = spy('A.run')} A.__index = A
local B = setmetatable({y = 'B'}, A) B.__index = B
local C = setmetatable({}, B) C.__index = C
local o = setmetatable({id = 1}, C)
local function use(i) emit(o.x, o.y, o['$member']) return o:run(i) end
for i = 1, 7 do
try(use, i)
if i == 2 then try(function() $class_change end) elseif i == 4 then try(function() $class_change $class_change end)
elseif i == 5 then try(function() $class_change end) end
end end]],
}

rules.shape = {
   -2, "{x = 1, y = 2}", -1, "{y = 3, x = 4}", -1, "{}", -1, "{x = nil, z = 5}", -1, "{$wide_fields, x = 6}",
   -1, "{7, x = 8, [true] = 9}", -1, "setmetatable({}, $var_meta)", -1, "$var_rec", -1, "SPIED", 2, "$rec",
}
rules.shape_use = {
   -3, "emit(t.$field)", -3, "t.$field = i", -2, "t.$field = nil", -1, "t.x, t.y = t.y, t.x", -1, "t['k' .. i] = i",
   -1, "t[i] = i", -1, "if i == 3 then setmetatable(t, $var_meta) end", -1, "$collection",
}
rules.shapes = {
   1, [[do
local list = {$shape, $shape, $shape, $shape}
for i = 1, 8 do local t = list[i * $small % 4 + 1]
$shape_use $shape_use $shape_use
end emit(list) end]],
}

rules.impostor = { -3, "spy('impostor', $literal)", -2, "$library", -1, "nil", -1, "SPIED" }
rules.replaced_library = {
   3, "do local real = $library:1 for i = 1, 4 do try(function() return ($1(i + 0.5, 2)) end) "
      .. "if i == 2 then $1 = $impostor end end $1 = real end",
   1, "do local real = string.len for i = 1, 3 do try(function() return $var_str:len() end) string.len = $impostor end "
      .. "string.len = real end",
   1, "do local t = {5, 6, 7} for _, f in ipairs {next, ipairs(t), upto, next} do "
      .. "try(function() for k, v in f, f == upto and 2 or t, f ~= next and 0 or nil do emit(k, v) end end) end end",
   1, "do local t = setmetatable({1}, {__pairs = function() pause() return upto, 2, 0 end, __index = {nil, 2, 3}}) "
      .. "for k, v in pairs(t) do emit(k, v) end for k, v in ipairs(t) do emit(k, v) t[$small] = $literal end end",
   2, "for _, f in ipairs {pcall, select, $library, xpcall, pass, coroutine.resume, pcall} do "
      .. "try(function(...) return 0, f(...) end, $values) end",
}

rules.coroutine = {
   3, "do local co = coroutine.create($fun) for i = 1, $small do emit(coroutine.resume(co, i, $var_any)) end "
      .. "emit(coroutine.status(co), coroutine.close(co)) end",
   3, "do local f = coroutine.wrap(function(...) $vararg_body end) for i = 1, 3 do try(f, i, $literal) end end",
   1, "do local co = coroutine.create(function(...) local c <close> = $closable pause(...); $hazard end) "
      .. "emit(coroutine.resume(co, $values)) emit(coroutine.resume(co)) emit(debug.traceback(co)) "
      .. "emit(coroutine.close(co)) end",
   1, "for $new_any in coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i) end end) do$in $loop_body end",
   1, "do local outer outer = coroutine.wrap(function() emit(pcall(outer)) emit(coroutine.resume(coroutine.running())) "
      .. "return pcall(coroutine.yield, $literal) end) emit(outer()) emit(outer($values)) try(outer) end",
}

rules.closures = {
   2, "do local list = {} for $new_index:1 = 1, 3 do local $new_int:2 = $1$in "
      .. "list[#list + 1] = function() $2 = $2 + $1 return $2 end do $loop_body end end "
      .. "for _, f in ipairs(list) do emit(f(), f()) end end",
   1, "do local function down(n, ...) if n == 0 then return select('#', ...), (...) end return down(n - 1, n, ...) end "
      .. "emit(down($bulk, $values)) end",
   1, "do local $new_int:1 = 0$in local function deep(n) if n == 0 then $1 = $1 + 1 pause() return 0 end "
      .. "return 1 + deep(n - 1) end emit($1 + deep($bulk * 9), $1) end",
   1, "try(load(string.dump(function(a, b) $site end)), $literal, $literal)",
}

rules.weak = {
   1, "do local kept = {} local weak = setmetatable({}, {__mode = '$weakness'}) "
      .. ";(function() weak.x, weak.y, weak[1], weak[2], weak[{}], weak[kept] = {}, kept, {}, 'text', 1, {} end)() "
      .. "collectgarbage() emit(weak.x, weak.y, weak[1], weak[2], (census(weak))) weak.x = 1 emit(weak.x) end",
   1, "do local log = {} collectgarbage() ;(function() local held = {} for i = 1, 3 do "
      .. "held[i] = setmetatable({x = i}, {__gc = function(o) log[#log + 1] = o.x end}) end end)() "
      .. "collectgarbage() collectgarbage() table.sort(log) emit(log) end",
}
rules.weakness = { -1, "k", -1, "v", -1, "kv" }

rules.environment = {
   1, "do local emit, other = emit, $rec local _ENV = {x = 1} local function f() y = x return x, y, z end "
      .. "emit(f()) z = 3 emit(f()) _ENV = other emit(f()) end",
   1, "do local function f() return fresh end emit(f()) fresh = 1 emit(f()) for i = 1, 70 do _ENV['g' .. i] = i end "
      .. "emit(f()) fresh = nil $collection emit(f()) end",
}

rules.hole_change = {
   -3, "t[i] = i", -2, "t[i * $small] = i", -2, "t[i - $small] = nil", -1, "t[n - i] = i", -1, "t[i + 0.0] = false",
   -1, "t[i // 2] = nil",
}
rules.holes = {
   1, "do local t, n, sum = {$values}, $bulk, 0 for i = 1, n do $hole_change $hole_change "
      .. "sum = sum * 3 + #t end emit(sum, t, census(t)) end",
}

return rules
