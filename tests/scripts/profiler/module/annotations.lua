-- The language server's annotation file declares exactly the functions and methods that exist.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"
local file <close> = assert(io.open("../../../../profiler/lua/profiler.d.lua"))
local declared = { profiler = {}, Object = {}, CpuProfile = {}, HeapProfile = {}, WaitProfile = {}, Tracer = {} }
for owner, name in file:read("a"):gmatch("\nfunction (%a+)[.:]([%w_]+)") do declared[owner][name] = true end

profiler.start()
profiler.start_heap()
profiler.start_wait()
local actual = {
    profiler = profiler,
    CpuProfile = getmetatable(profiler.stop()).__index,
    HeapProfile = getmetatable(profiler.stop_heap()).__index,
    WaitProfile = getmetatable(profiler.stop_wait()).__index,
    Tracer = getmetatable(profiler.tracer()).__index,
}
for owner, functions in pairs(actual) do
    for name in pairs(functions) do assert(declared[owner][name] or declared.Object[name], name) end
    for name in pairs(declared[owner]) do assert(functions[name], name) end
end
print(declared.Tracer.begin_frame) -- expect: true
