-- The input is a pattern, a subject and a replacement, on three lines. Every result must be the peer's.
local outcome = dofile((debug.getinfo(1, "S").source:gsub("^@(.*/).*", "%1outcome.lua")))

-- Backtracking is exponential in the number of repetitions, here as on any Lua.
local SUBJECT_LENGTHS = { [0] = 400, 200, 60, 24, 16, 12, 10, 8, 6 }
local REPLACEMENTS = { a = "<a>", b = false, [1] = 2.5, [2] = "", ab = {} }

local function all_matches(subject, pattern, start)
    local found = {}
    for first, second in subject:gmatch(pattern, start) do found[#found + 1] = first .. "," .. tostring(second) end
    return table.concat(found, ";")
end

local function last_capture(...) return (select(-1, ...)) end

return function(input)
    local pattern, subject, replacement = input:match("([^\n]*)\n?([^\n]*)\n?(.*)")
    local _, repetitions = pattern:gsub("[-*+?]", "")
    subject = subject:sub(1, SUBJECT_LENGTHS[repetitions] or repetitions < 30 and 2 or 1)
    local start = #replacement % 9 - 3
    local description = outcome(string.find, subject, pattern)
        .. outcome(string.find, subject, pattern, start, true)
        .. outcome(string.match, subject, pattern, start)
        .. outcome(all_matches, subject, pattern, start)
        .. outcome(string.gsub, subject, pattern, replacement)
        .. outcome(string.gsub, subject, pattern, start % 2 == 0 and REPLACEMENTS or last_capture, start + 3)
    -- Captures count toward the peer's limit, and not toward Tycho's.
    return not description:find("too complex", 1, true) and description or nil
end
