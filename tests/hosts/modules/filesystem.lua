-- LuaFileSystem reaches into the io library's luaL_Stream, and closes directories through a loop's closing value.
local lfs = require "lfs"

print(lfs.mkdir "tree", lfs.mkdir "tree")
for index = 1, 3 do
   local file <close> = assert(io.open("tree/file" .. index, "w"))
   print(lfs.lock(file, "w"), file:write(("x"):rep(index * 100)) == file, lfs.unlock(file))
end
print(lfs.touch("tree/file1", 1000, 2000), lfs.attributes("tree/file1", "modification"))

local lines = {}
for name in lfs.dir "tree" do
   local attributes = lfs.attributes("tree/" .. name)
   if attributes.mode == "file" then lines[#lines + 1] = name .. " " .. attributes.size end
end
table.sort(lines)
print(table.concat(lines, ", "))

local closed = io.tmpfile()
closed:close()
print(pcall(lfs.lock, closed, "r"))
print(pcall(lfs.dir, "nowhere"))
for index = 1, 3 do os.remove("tree/file" .. index) end
print(lfs.rmdir "tree", lfs.attributes "tree")
