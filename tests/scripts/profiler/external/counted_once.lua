-- A declared size that came from malloc is left to the recordings that sample malloc, and each size counts once.
-- skip lua5.4: needs tycho.profiler
-- skip windows: needs native heap profiles
local profiler = require "tycho.profiler"
local GiB = 1 << 30
profiler.start_heap "plain"
profiler.start_heap("native", { native = true })
local on_gpu, in_malloc = {}, {}
profiler.set_external_size(on_gpu, GiB)
profiler.set_external_size(in_malloc, 2 * GiB, "malloc")
print(profiler.stop_heap("plain"):summary().live_bytes // GiB) -- expect: 3
print(profiler.stop_heap("native"):summary().live_bytes // GiB) -- expect: 1

-- A snapshot adds each to its object, whatever its kind.
local path = os.tmpname()
profiler.snapshot(path)
local file <close> = assert(io.open(path))
local large = {}
for number in file:read("a"):match('"nodes":%s*(%b[])'):gmatch("%d+") do
    if tonumber(number) >= GiB then large[#large + 1] = tonumber(number) // GiB end
end
os.remove(path)
table.sort(large)
print(table.concat(large, " ")) -- expect: 1 2
