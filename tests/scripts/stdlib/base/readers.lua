-- `load` asks its reader for no more than it needs, and the size of the pieces changes nothing else.
local function reader(text, size, meanwhile)
  local taken = 0
  return function()
    if meanwhile then meanwhile() end
    taken = taken + size
    return text:sub(taken - size + 1, taken)
  end, function() return text:sub(1, taken) end
end

-- It stops one byte past the token at fault, or past the byte that spoils an escape.
local function taken_from(text)
  local read, taken = reader(text .. " more text", 1)
  local _, problem = load(read, "=text")
  assert(problem == select(2, load(text .. " more text", "=text")))
  return "<" .. taken():gsub("\n", "/") .. ">"
end
print(taken_from("x = = 1"), taken_from("x = ...<=<="), taken_from("x = 1ez2")) -- expect: <x = = >	<x = ...<=<= >	<x = 1ez2>
print(taken_from("--[=[ ]] ]=] [[\n]]"), taken_from("x = 'a\nb'")) -- expect: <--[=[ ]] ]=] [[/]] >	<x = 'a/>
print(taken_from([['\q']]), taken_from([['\x4g']]), taken_from([['\2567']])) -- expect: <'\q'>	<'\x4g'>	<'\2567'>
print(taken_from("'\\z\n\\\n\\u{41}'"), taken_from("x = {a b}")) -- expect: <'\z/\/\u{41}' >	<x = {a b}>

-- So a reader need never end, and its own later error is not the one reported.
print(load(function() return "? " end, "=endless")) -- expect: nil	endless:1: unexpected symbol near '?'
local function then_fail(text)
  return coroutine.wrap(function() coroutine.yield(text) error("unreadable", 0) end)
end
print(load(then_fail("x = ) "), "=first")) -- expect: nil	first:1: unexpected symbol near ')'
print(xpcall(load, string.upper, then_fail("x = { 1, "))) -- expect: true	nil	UNREADABLE

-- Binary chunks may follow one another in a stream.
local stream = reader(string.dump(load("return 'one'")) .. string.dump(load("return { x = 2, y = 3 }")), 1)
print(load(stream)(), load(stream)().y) -- expect: one	3

-- A reader may collect, load and move the stack in the middle of a statement.
local source = [==[
local wide <const> = 0x1p+4 + .5e-1 // 1 -- a comment
local function make(...) return { first = ..., second = [=[ ]] ]=], "a\z
  b\65", [wide >> 1] = select("#", ...) } end
if wide ~= 16 then goto skip end
do return make("long enough to be a string that is not a short one") end
::skip::]==]
local serial = 0
local function disturb()
  serial = serial + 1
  assert(load("return { key" .. serial .. " = select('#', table.unpack({}, 1, " .. serial .. ")) }"))()
  collectgarbage()
end
local dump = string.dump(load(source, "=source"))
for _, size in ipairs({ 1, 7, 100 }) do
  assert(string.dump(load(reader(source, size, disturb), "=source")) == dump)
  assert(string.dump(load((reader(dump, size, disturb)))) == dump)
end
print(load(dump)()[1]) -- expect: abA

-- An error names its token even if much has been read since.
local function ahead(text)
  return select(2, load(reader(text, 64), "=ahead"))
end
print(ahead("if x then goto " .. (" "):rep(5000) .. "1 end")) -- expect: ahead:1: <name> expected near '1'
print(ahead("return { a " .. (" "):rep(5000) .. "b }")) -- expect: ahead:1: '}' expected near 'b'
local crowded = "f(" .. ("1,"):rep(300) .. (" "):rep(5000) .. "2)"
print(ahead(crowded) == select(2, load(crowded, "=ahead"))) -- expect: true
