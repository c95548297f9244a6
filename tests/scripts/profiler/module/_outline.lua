-- Traces a function, checks that the entries nest in time as their depths say, and describes them.
local profiler = require "tycho.profiler"
local outline = {}

function outline.describe(frame)
    local words, ends = {}, { [-1] = frame.seconds * 1e9 + 1 }
    local start, depth = 0, -1
    for _, entry in ipairs(frame.entries) do
        assert(entry.depth <= depth + 1 and entry.start_ns >= start and entry.duration_ns >= 0)
        assert(entry.depth > depth or entry.start_ns >= ends[entry.depth], "starts before its sibling ends")
        start, depth = entry.start_ns, entry.depth
        ends[depth] = start + entry.duration_ns
        assert(ends[depth] <= ends[depth - 1], "outlasts its caller")
        -- Stress modes collect at any time.
        if entry.kind ~= "special" then
            local notes = #entry.annotations > 0 and "[" .. table.concat(entry.annotations, ",") .. "]" or ""
            words[#words + 1] = depth .. ":" .. entry.name .. notes
        end
    end
    return table.concat(words, " ")
end

function outline.of(work)
    local trace <close> = profiler.tracer()
    collectgarbage() -- or the finalizer of an earlier tracer might run inside the frame
    trace:begin_frame()
    work(trace)
    trace:end_frame()
    return outline.describe(trace:frames()[1])
end

return outline
