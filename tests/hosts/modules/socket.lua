-- LuaSocket fills luaL_Buffers, and yields through lua_pcallk in socket.protect. It talks only to itself, on loopback.
local socket = require "socket"
local ltn12 = require "ltn12"
local mime = require "mime"
local url = require "socket.url"

local server = assert(socket.bind("127.0.0.1", 0))
local client = assert(socket.connect("127.0.0.1", (select(2, server:getsockname()))))
local accepted = assert(server:accept())
accepted:settimeout(30)
for round = 1, 200 do
   assert(client:send("line " .. round .. "\r\n" .. ("x"):rep(5000)))
   assert(accepted:receive() == "line " .. round and #accepted:receive(5000) == 5000)
end
print(#socket.select({ accepted }, nil, 0))
client:send "last words"
client:close()
print(accepted:receive "*l")

local fetch = coroutine.wrap(socket.protect(function(first)
   socket.try(coroutine.yield(first))
   socket.try(coroutine.yield("second"))
end))
print(fetch "first", fetch(true), fetch(nil, "refused"))

local pieces = {}
local filter = ltn12.filter.chain(mime.encode "base64", mime.wrap "base64", mime.decode "base64")
ltn12.pump.all(ltn12.source.chain(ltn12.source.string(("payload"):rep(3000)), filter), (ltn12.sink.table(pieces)))
print(table.concat(pieces) == ("payload"):rep(3000), mime.b64 "Tycho", url.absolute("scheme://host/a/b?q", "../c"))
print(pcall(server.send, server, "wrong class"))
