-- Debian's LDoc, unmodified, reads the comments in Penlight's source and lists what they document.
-- luacheck: globals arg print io.stderr os.exit
local lines, exit = {}, os.exit

-- It lists an item's tags in the order of `pairs`, so the lines are sorted before it exits.
function print(...)
    local line = { ... }
    for i = 1, select("#", ...) do line[i] = tostring(line[i]) end
    lines[#lines + 1] = table.concat(line, "\t")
end

function os.exit(...)
    table.sort(lines)
    io.write(table.concat(lines, "\n"), "\n")
    exit(...)
end

io.stderr = io.tmpfile() -- for its warnings
arg = { [0] = "/usr/bin/ldoc", "--dump", assert(package.searchpath("pl.utils", package.path)):match("^(.*)/") }
dofile(arg[0])
