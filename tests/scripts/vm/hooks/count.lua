-- A count hook can stop a runaway loop, and belongs to one coroutine.
local function limited(body)
    local task = coroutine.create(body)
    debug.sethook(task, function() error("out of time", 0) end, "", 1000)
    return coroutine.resume(task)
end
print(limited(function() while true do end end)) -- expect: false	out of time
print(limited(function() for _ = 1, math.huge do end end)) -- expect: false	out of time
print(limited(function() ::spin:: goto spin end)) -- expect: false	out of time
local function forever() return forever() end
print(limited(forever)) -- expect: false	out of time
print(limited(function() return "quick" end)) -- expect: true	quick
print(debug.gethook()) -- expect: nil
local ticks = 0
local function tick() ticks = ticks + 1 end
local hooked = coroutine.wrap(function()
    debug.sethook(tick, "", 100)
    coroutine.yield(select(2, debug.gethook()) == "", select(3, debug.gethook()))
    for _ = 1, 10000 do end
end)
print(hooked()) -- expect: true	100
for _ = 1, 10000 do end
print(ticks) -- expect: 0
hooked()
print(ticks >= 99 and ticks <= 110) -- expect: true
