-- Patterns: parsing a web server's log with match, gmatch, gsub and find.
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local paths = { "/index.html", "/api/users", "/static/app.min.js", "/search", "/images/logo%20large.png" }
local agents = { "Mozilla/5.0 (X11; Linux (x86_64))", "curl/8.1", "  Crawler/2.1 (compatible)  " }
local lines = {}
for i = 1, 1500 do
    lines[i] = string.format(
        '192.0.2.%d - - [%02d/Mar/2024:%02d:%02d:07] "%s %s?page=%d&q=lua%%2Bvm HTTP/1.1" %d %d "%s"',
        random(250), random(28), random(23), random(59), random(4) == 1 and "POST" or "GET", paths[random(#paths)],
        random(90), random(9) == 1 and 404 or 200, random(90000), agents[random(#agents)])
end
local log = table.concat(lines, "\n")

local function trim(text) return text:match("^%s*(.-)%s*$") end

local function unescape(text)
    return (text:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end))
end

local entities = { ["&"] = "&amp;", ['"'] = "&quot;", ["<"] = "&lt;" }
local bytes, pages, scripts, written = 0, 0, 0, 0
for _ = 1, 18 * scale do
    for line in log:gmatch("[^\n]+") do
        local address, hour, method, url, status, size, agent =
            line:match('^(%S+) %S+ %S+ %[%d+/%a+/%d+:(%d+)[^%]]*%] "(%u+) (%S+) [^"]*" (%d+) (%d+) "(.*)"$')
        if status == "200" and method == "GET" then bytes = bytes + tonumber(size) end
        for key, value in url:gmatch("([%w_]+)=([^&]*)") do
            pages = pages + (key == "page" and tonumber(value) or #unescape(value))
        end
        if url:find(".js", 1, true) or url:find("%.png%f[%W]") then scripts = scripts + 1 end
        local summary = address:gsub("%d+$", "x") .. hour .. trim(agent):gsub("%b()", "")
        written = written + #summary + #line:gsub('[&"<]', entities)
    end
end
print(bytes, pages, scripts, written)
