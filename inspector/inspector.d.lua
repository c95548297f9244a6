---@meta tycho.inspector
-- Types and documentation of `tycho.inspector`, for the Lua language server. Add this folder to `workspace.library`.
-- A wrong option raises an error. A server that cannot start gives nil and the cause, and the program runs on.
-- luacheck: no unused

---@class tycho.inspector
local inspector = {}

---@class tycho.ServerOptions
---@field address? string|integer  "[host:]port", or for pprof "unix:PATH"; port 0 picks a free one
---@field allowed_hosts? string  names that the Host header may hold, separated by commas
---@field title? string  in chrome://inspect, and as pprof's "state" label
---@field native_cpu? boolean  puts C frames in the CPU recordings that either server makes
---@field native_heap? boolean  has their heap recordings sample malloc too

---@class tycho.InspectorOptions: tycho.ServerOptions
---@field wait? boolean  return only when a client lets the program run

---Serves DevTools and the pprof routes, on 127.0.0.1:9229 by default. Whoever connects can run any code.
---@param options? tycho.InspectorOptions
---@return string? url  "ws://127.0.0.1:9229/…"
---@return string? cause
function inspector.start(options) end

---Serves the pprof routes and nothing that can run code, on 127.0.0.1:6060 by default.
---@param options? tycho.ServerOptions
---@return string? url  "http://127.0.0.1:6060/debug/pprof/", or "unix:PATH"
---@return string? cause
function inspector.start_pprof(options) end

---Takes this state off both servers, and disconnects its clients.
function inspector.stop() end

---@return string?
function inspector.url() end

---@return string?
function inspector.pprof_url() end

---A file descriptor that is readable while work waits for this state. An event loop other than luv's watches it, and
---calls `serve`. Windows has none, so there a loop calls `serve` on a timer.
---@return integer?
function inspector.descriptor() end

---Does that work now.
function inspector.serve() end

---Pauses as a breakpoint on this line would, if a client is debugging the state. Otherwise it does nothing.
function inspector.pause() end

return inspector
