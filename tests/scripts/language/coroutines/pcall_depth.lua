-- The limit on nested protected calls counts only those made since the last resume.
local function retry(left)
  if left == 0 then return "done" end
  coroutine.yield()
  return select(2, pcall(retry, left - 1))
end

local step = coroutine.wrap(retry)
local result = step(1000)
while not result do result = step() end
print(result) -- expect: done

local function runaway() return select(2, pcall(runaway)) end
print(coroutine.wrap(runaway)():find("stack overflow") ~= nil) -- expect: true
