-- A mod_magnet handler: reads the request through lighttpd's userdata, works a little, and answers.
-- luacheck: globals lighty
local request = lighty.r

local function count_primes(limit)
   local is_composite, count = {}, 0
   for number = 2, limit do
      if not is_composite[number] then
         count = count + 1
         for multiple = number * number, limit, number do is_composite[multiple] = true end
      end
   end
   return count
end

local query = lighty.c.urldec_query(request.req_attr["uri.query"])
local headers = {}
for name, value in pairs(request.req_header) do headers[#headers + 1] = name .. "=" .. value end
table.sort(headers)

request.resp_header["Content-Type"] = "text/plain"
request.resp_body:set {
   ("%d primes\n"):format(count_primes(math.tointeger(tonumber(query.limit)))),
   table.concat(headers, " "), "\n", lighty.c.b64urlenc(request.req_attr["uri.path"]), "\n",
}
return 200
