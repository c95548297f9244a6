-- Files that are left to the collector are closed before descriptors run out. Run it under `ulimit -n 256`.
local heap = {}
for index = 1, 50000 do heap[index] = { index } end

local openers = {
    file = function() return assert(io.open(arg[0])) end,
    lines = function() return (io.lines(arg[0])) end,
    -- As a C module's object does, it holds a descriptor that the collector cannot see.
    wrapper = function()
        local file = assert(io.open(arg[0]))
        heap[file] = true
        return setmetatable({}, { __gc = function() heap[file] = file:close() and nil end })
    end,
    pipe = function() return assert(io.popen("exit")) end,
}

-- Each stays in use while `overlap` more are opened. With `ages`, collections make it old meanwhile.
local function serve(open, count, overlap, ages)
    local in_use = {}
    for index = 1, count do
        in_use[index % overlap] = open()
        if ages and index % overlap == 0 then collectgarbage("step") end
    end
    return in_use
end

for _, mode in ipairs { "generational", "incremental" } do
    collectgarbage(mode)
    for name, open in pairs(openers) do
        local count = name == "pipe" and 400 or 1500
        serve(open, count, 1, false)
        serve(open, count, 16, true)
    end
    serve(openers.file, 1000, 200, true)
end
assert(#heap == 50000)

-- Each minor collection leaves the file that is being opened in the old generation.
collectgarbage("generational")
for _ = 1, 40000 do assert(io.open(arg[0])) end
