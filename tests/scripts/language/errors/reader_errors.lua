-- An error in the reader of `load` goes through the message handler that applies to the call, though `load` catches it.
local function handler(message) return "handled " .. message end
local function reader() error("unreadable", 0) end

print(xpcall(load, handler, reader)) -- expect: true	nil	handled unreadable
print(xpcall(pcall, handler, load, reader)) -- expect: true	true	nil	unreadable
print(xpcall(load, handler, "?", "=text")) -- expect: true	nil	text:1: unexpected symbol near '?'
