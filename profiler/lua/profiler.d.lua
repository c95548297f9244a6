---@meta tycho.profiler
-- Types and documentation of `tycho.profiler`, for the Lua language server. Add this folder to `workspace.library`.
-- Misuse and failure raise an error that names the cause. Times that end in `_us` are microseconds, and `_ns`
-- nanoseconds.
-- luacheck: no unused

---@class tycho.profiler
local profiler = {}

---A function, as every profile shows it.
---@class tycho.Function
---@field name string  "Account:deposit", "string.format", "(anonymous)", "(garbage collector)"
---@field kind "lua"|"native"|"machine"|"special"|"zone"  "native" is a C function as Lua knows it, and "machine" one
---that a native recording found on the C stack
---@field url string  a Lua function's absolute path or chunk name; a machine frame's source file or library; or ""
---@field library? string  the path of a machine frame's program or library
---@field script_id integer
---@field defined_line integer
---@field column integer  from 0

---What profiles and tracers have in common. Each is freed when it is collected, or at the end of a `<close>` scope.
---@class tycho.Object
local Object = {}

---Frees it now.
function Object:delete() end

-- CPU profiles --------------------------------------------------------------------------------------------------------

---@class tycho.CpuOptions
---@field interval_us? integer  rounded up to a multiple of the base interval; 1000 by default
---@field max_depth? integer  a deeper stack keeps both its ends; 256 by default
---@field max_samples? integer  samples past this many are counted in the tree, but not stored; by default,
---the stored ones are thinned out evenly once there are two million
---@field coroutine? thread  only this one's time gets a stack
---@field split_by_calling_line? boolean  gives a function one node for each line that calls it
---@field plain_names? boolean  "deposit" instead of "Account:deposit"
---@field precise_timing? boolean  spins before each tick, which keeps short intervals even and costs a core
---@field native? boolean  puts C and C++ frames among Lua's; the interval is then 4000 by default, and at least 1000

---Starts a CPU recording, beside any others.
---@param title? string
---@param options? tycho.CpuOptions
---@return true
---@overload fun(options: tycho.CpuOptions): true
function profiler.start(title, options) end

---Ends a CPU recording.
---@param title? string  the latest by default
---@return tycho.CpuProfile
function profiler.stop(title) end

---Lists the CPU profiles that `stop` has made and that have been neither deleted nor collected, the oldest first.
---@return tycho.CpuProfile[]
function profiler.profiles() end

---Deletes all of those.
function profiler.delete_profiles() end

---Adds a sample of the present stack to every CPU recording.
---@return true
function profiler.collect_sample() end

---While the program is marked idle, its time counts as (idle) even if it is busy.
---@param is_idle boolean
---@return true
function profiler.set_idle(is_idle) end

---Sets the base interval, 1 at first, for recordings that start from now on.
---@param microseconds integer
---@return true
function profiler.set_base_interval(microseconds) end

---@return integer microseconds  the greatest common divisor of the running recordings' intervals, or 0
function profiler.sampler_interval() end

---@param mode "lazy"|"eager"  whether a function is looked up when a sample first meets it, or as it loads
---@return true
function profiler.set_code_logging(mode) end

---@class tycho.CpuProfile: tycho.Object
local CpuProfile = {}

---@param path string  its extension picks .pprof, .folded, .svg or .txt; any other is DevTools' .cpuprofile
---@return true
function CpuProfile:save(path) end

---@param top? integer  rows in each table; 10 by default
---@return string # what --cpu-top prints
function CpuProfile:report(top) end

---@class tycho.CpuSummary
---@field title string
---@field start_us integer
---@field end_us integer
---@field interval_us integer
---@field ticks integer  all that the tree counts
---@field samples integer  those stored
---@field dropped_ticks integer  those whose stack was lost
---@field dropped_events integer  reports from inline caches that were lost

---@return tycho.CpuSummary
function CpuProfile:summary() end

---@class tycho.CpuNode: tycho.Function
---@field id integer
---@field parent_id? integer
---@field children tycho.CpuNode[]
---@field calling_line? integer  with `split_by_calling_line`
---@field self_ticks integer
---@field total_ticks integer
---@field self_us integer
---@field self_cpu_us integer  of that, the time in which the thread had a processor
---@field total_us integer
---@field lines { line: integer, ticks: integer, us: integer }[]
---@field caller_lines { line: integer, ticks: integer, us: integer }[]  of a C function, in its nearest Lua caller
---@field deoptimize_reason? string

---@return tycho.CpuNode[] # by id; the root is first
function CpuProfile:nodes() end

---@return { time_us: integer, node_id: integer, line: integer }[]
function CpuProfile:samples() end

---@class tycho.CacheSite: tycho.Function
---@field line integer
---@field reason string
---@field gave_up boolean
---@field count integer

---@return tycho.CacheSite[] # the lines whose inline caches lost their guess
function CpuProfile:cache_sites() end

-- Heap profiles -------------------------------------------------------------------------------------------------------

---@class tycho.HeapOptions
---@field interval_bytes? integer  the mean distance between samples; 524288 by default, 65536 with `peak`; 1 is exact
---@field max_depth? integer  256 by default
---@field stack_table_size? integer  how many frames the stack table holds; 262144 by default
---@field seed? integer  makes the choice of samples repeatable
---@field allocated? boolean  shows all that was allocated, instead of what is still live
---@field peak? boolean  shows what was live when the heap was largest; not with `allocated`
---@field native? boolean  samples malloc too, and puts C frames in the stacks

---Starts a heap recording, beside any others.
---@param title? string
---@param options? tycho.HeapOptions
---@return true
---@overload fun(options: tycho.HeapOptions): true
function profiler.start_heap(title, options) end

---Makes a profile of a heap recording, which goes on.
---@param title? string  the latest by default
---@return tycho.HeapProfile
function profiler.read_heap(title) end

---Ends a heap recording.
---@param title? string  the latest by default
---@return tycho.HeapProfile
function profiler.stop_heap(title) end

---Empties a heap recording, as if it had just started.
---@param title? string  the latest by default
---@return true
function profiler.clear_heap(title) end

---Files what is allocated from now on under a tag, such as "physics".
---@param tag? string  nil or "" for none
---@return string previous
function profiler.set_tag(tag) end

---@return string # the present tag, or ""
function profiler.tag() end

---Declares that an object holds memory outside the Lua heap, such as a texture. That replaces any size that it had, and
---its class's, so 0 is for one that has released it. Heap profiles and snapshots count it, and the collector paces
---by it.
---@param object userdata|table
---@param bytes integer  at most 2^40
---@param kind? "other"|"malloc"  a recording that samples malloc does not count the latter again
---@return true
function profiler.set_external_size(object, bytes, kind) end

---Likewise for each object with this metatable and no size of its own. A change goes through the whole heap.
---@param metatable table
---@param bytes integer
---@param kind? "other"|"malloc"
---@return true
function profiler.set_class_external_size(metatable, bytes, kind) end

---@param object userdata|table
---@return integer bytes  by its own size or its class's, or 0
function profiler.external_size(object) end

---@return integer bytes  the sum of the external sizes, with those of garbage that has not been freed
function profiler.external_bytes() end

---Saves every live object and its references, as DevTools' .heapsnapshot.
---@param path string
---@return true
function profiler.snapshot(path) end

---@class tycho.HeapProfile: tycho.Object
local HeapProfile = {}

---@param path string  its extension picks .pprof, .folded, .svg or .txt; any other is DevTools' .heapprofile
---@return true
function HeapProfile:save(path) end

---@param top? integer  stacks to show; 10 by default
---@return string # the allocation report, as --heap-top prints it
function HeapProfile:report(top) end

---@class tycho.HeapCounts
---@field allocations integer
---@field frees integer
---@field allocated_bytes integer
---@field live_bytes integer

---@alias tycho.MemoryKind "lua"|"native"|"external"

---@class tycho.HeapSummary: tycho.HeapCounts
---@field title string
---@field start_us integer
---@field end_us integer
---@field interval_bytes integer
---@field allocated boolean
---@field peak boolean
---@field native boolean
---@field peak_us? integer  when the peak was
---@field peak_bytes? integer  its size, with what is older than the recording
---@field by_memory table<tycho.MemoryKind, tycho.HeapCounts>  the parts of the counts
---@field unique_stacks integer
---@field dropped_stacks integer  samples whose stack did not fit; they are under (dropped)
---@field lost_samples integer  samples that there was no memory to follow; they count as freed

---@return tycho.HeapSummary
function HeapProfile:summary() end

---Its counts are its own, without its children's.
---@class tycho.HeapNode: tycho.Function, tycho.HeapCounts
---@field id integer
---@field parent_id? integer
---@field children tycho.HeapNode[]
---@field is_builtin boolean
---@field self_bytes integer  live, or with `allocated`, allocated
---@field total_bytes integer

---@return tycho.HeapNode[] # by id; the root is first
function HeapProfile:nodes() end

---@class tycho.HeapSample
---@field ordinal integer
---@field node_id integer
---@field bytes integer
---@field scaled_bytes integer
---@field memory tycho.MemoryKind

---@return tycho.HeapSample[] # the live sampled blocks
function HeapProfile:samples() end

---@class tycho.StackFrame: tycho.Function
---@field line integer  where the function was at

---@class tycho.AllocationSite: tycho.HeapCounts
---@field tag string
---@field memory tycho.MemoryKind
---@field node_id integer
---@field stack tycho.StackFrame[]  the innermost first

---@return tycho.AllocationSite[] # the rows of the allocation report, the largest first
function HeapProfile:sites() end

-- Wait profiles -------------------------------------------------------------------------------------------------------

---@class tycho.WaitOptions
---@field finished_only? boolean  leaves out the waits that are still going on, which spares marking the heap

---Starts recording the time that coroutines spend suspended, beside any other recordings.
---@param title? string
---@param options? tycho.WaitOptions
---@return true
---@overload fun(options: tycho.WaitOptions): true
function profiler.start_wait(title, options) end

---Makes a profile of a wait recording, which goes on.
---@param title? string  the latest by default
---@return tycho.WaitProfile
function profiler.read_wait(title) end

---Ends a wait recording.
---@param title? string  the latest by default
---@return tycho.WaitProfile
function profiler.stop_wait(title) end

---@class tycho.WaitProfile: tycho.Object
local WaitProfile = {}

---@param path string  its extension picks .pprof, .folded, .svg or .txt; any other is DevTools' .cpuprofile
---@return true
function WaitProfile:save(path) end

---@param top? integer  rows in each table; 10 by default
---@return string # the report that --wait-top prints
function WaitProfile:report(top) end

---@class tycho.WaitCounts
---@field waited_ns integer
---@field waits integer
---@field unfinished integer  of those, the waits that are still going on

---@class tycho.WaitSummary: tycho.WaitCounts
---@field title string
---@field start_us integer
---@field end_us integer
---@field dropped_waits integer  those whose stack was lost; they are under (dropped)
---@field sampled boolean  short waits were shared out among the sites by sampling

---@return tycho.WaitSummary
function WaitProfile:summary() end

---@class tycho.WaitSite: tycho.WaitCounts
---@field stack tycho.StackFrame[]  the innermost first

---@return tycho.WaitSite[] # one for each stack, the longest first
function WaitProfile:sites() end

-- Stack shots ---------------------------------------------------------------------------------------------------------

---@class tycho.StackShotOptions
---@field frames? integer  how many frames tell stacks apart; 5 by default
---@field skip? integer  how many innermost frames to leave out first
---@field top? integer  how many stacks to print; 3 by default
---@field native? boolean  counts C and C++ frames too

---Counts who reaches this line; frame 1 is the function that it is in. The hottest stacks are printed on stderr once a
---second, and once more at exit.
---@param options? tycho.StackShotOptions
function profiler.stackshot(options) end

-- The frame tracer ----------------------------------------------------------------------------------------------------

---@class tycho.TracerOptions
---@field frames? integer  how many of the latest frames to keep; 60 by default
---@field keep_slowest? integer  how many of the slowest to keep, however old they get
---@field entries? integer  how many calls and zones a frame holds; 65536 by default
---@field annotation_bytes? integer  how much text a frame holds; 65536 by default

---Makes a tracer, which times every call and collector step inside a frame, and costs nothing outside one.
---@param options? tycho.TracerOptions
---@return tycho.Tracer
function profiler.tracer(options) end

---Opens a zone: a named stretch of time that nests with the calls in every open frame, a host's included. It ends at
---the latest with the frame, with its coroutine, or when an error leaves the function that it is in.
---@param name string
---@return boolean # false, with nothing done, between frames
function profiler.begin_zone(name) end

---Ends the running coroutine's innermost zone, or its innermost one called `name` and those inside that.
---@param name? string
---@return boolean # false if there is none
function profiler.end_zone(name) end

---Opens a zone for a scope: `local _ <close> = profiler.zone "physics"`.
---@param name string
---@return userdata? # nil between frames
function profiler.zone(name) end

---@class tycho.Tracer: tycho.Object
local Tracer = {}

---Begins a frame. One that is still open, say after an error, ends first.
---@param label? string
---@return true
function Tracer:begin_frame(label) end

---Puts a note on the innermost call or zone that began in this frame, or else on the frame.
---@param text string
---@return boolean # false, with nothing done, between frames
function Tracer:annotate(text) end

---@return number seconds  the frame's length
function Tracer:end_frame() end

---@class tycho.Cutoffs
---@field percent_cutoff? number  leaves out calls that took less than this percentage of their frame
---@field time_cutoff_us? number  leaves out calls that took less than this

---@param path string  .json is a Chrome trace, and any other extension the text report
---@param cutoffs? tycho.Cutoffs
---@return true
function Tracer:save(path, cutoffs) end

---@param cutoffs? tycho.Cutoffs
---@return string # the text report
function Tracer:report(cutoffs) end

---@class tycho.TraceEntry: tycho.Function
---@field depth integer  from 0
---@field start_ns integer  since its frame began
---@field duration_ns integer
---@field continued? true  a later part of a zone that begins in one call and ends in another
---@field annotations string[]

---@class tycho.TracedFrame
---@field number integer
---@field label string
---@field seconds number
---@field entries tycho.TraceEntry[]  in the order that they began
---@field annotations string[]  the frame's own
---@field dropped_entries integer  if either is not 0, the frame overflowed, and holds what came first
---@field dropped_annotations integer

---@return tycho.TracedFrame[] # those that are kept, the oldest first
function Tracer:frames() end

return profiler
