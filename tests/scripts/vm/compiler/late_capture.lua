-- A way out of a scope closes a variable even if the closure that captures it comes later in the text.
local function overwrite_stack() local _, _, _, _, _, _ = 0, 0, 0, 0, 0, 0 end
local function check(make)
  local closure = make()
  overwrite_stack()
  return closure()
end
local function identity(...) return ... end

print(check(function()
  local kept, closure = "while"
  while true do
    if closure then return closure end
    closure = function() return kept end
  end
end)) -- expect: while

print(check(function()
  local kept, closure = "tail call"
  for _ = 1, 2 do
    for _ = 1, 1 do if closure then return identity(closure, 0, 0) end end
    closure = function() return kept end
  end
end)) -- expect: tail call

print(check(function()
  local kept, closure = "overlapping gotos"
  ::first::
  if closure then return closure end
  ::second::
  if closure then goto first end
  closure = function() return kept end
  goto second
end)) -- expect: overlapping gotos

print(check(function()
  local closure
  repeat
    local kept = "break"
    ::again::
    if closure then break end
    closure = function() return kept end
    goto again
  until false
  local other = "other"
  return closure
end)) -- expect: break
