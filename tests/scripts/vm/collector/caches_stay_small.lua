-- Room that garbage has left behind does not count as live data, which would put off each collection further.
local count = os.getenv "KEEP_LIGHT" and 100 or 300000
local function peak_kilobytes(step)
  collectgarbage()
  local peak = 0
  for index = 1, count do
    step(index)
    peak = math.max(peak, collectgarbage("count"))
  end
  return peak
end

for _, mode in ipairs { "incremental", "generational" } do
  collectgarbage(mode)
  local by_name = setmetatable({}, { __mode = "v" })
  local by_object = setmetatable({}, { __mode = "k" })
  print(peak_kilobytes(function(index) by_name["k" .. index] = {} end) < 2000,
    peak_kilobytes(function(index) by_object[{}] = index end) < 2000)
end
-- expect: true	true
-- expect: true	true
