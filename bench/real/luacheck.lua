-- Debian's luacheck, unmodified, checks some of Penlight's source. It ships no 5.4 folder, but runs on 5.4.
package.path = "/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua;" .. package.path
local luacheck = require "luacheck"

local files = {}
for i, module in ipairs { "data", "lapp", "List", "pretty", "stringx", "tablex", "utils", "xml" } do
    files[i] = assert(package.searchpath("pl." .. module, package.path))
end
for i, warnings in ipairs(luacheck.check_files(files, { std = "min", max_line_length = 100 })) do
    for _, warning in ipairs(warnings) do
        print(files[i], warning.line, warning.column, luacheck.get_message(warning))
    end
end
