-- `load`: a template engine compiles pages to Lua, and saved data is read back as Lua source.
local scale = tonumber(arg[1]) or 1

local function compile(template, environment)
    local code = { "local out = {}" }
    for text, mark, body in (template .. "{% %}"):gmatch("(.-){([%%=])(.-)%%}") do
        code[#code + 1] = string.format("out[#out + 1] = %q", text)
        code[#code + 1] = mark == "=" and "out[#out + 1] = tostring(" .. body .. ")" or body
    end
    code[#code + 1] = "return concat(out)"
    return assert(load(table.concat(code, "\n"), "=template", "t", environment))
end

local page = [[
{% local function money(cents) return format("%d.%02d", (cents - cents % 100) / 100, cents % 100) end %}
<h1>{= title %}</h1>
{% local sum = 0; for index, item in ipairs(items) do %}
  {% if item.stock > 0 and not item.hidden then sum = sum + item.cents %}
    <li class="{= index % 2 == 0 and "even" or "odd" %}">{= item.name %}: {= money(item.cents) %}</li>
  {% elseif item.stock == 0 then %}<li>{= item.name %} is sold out</li>{% end %}
{% end %}
<p>Total: {= money(sum) %}</p>
]]

local rows = {}
for i = 1, 12 do
    rows[i] = string.format("{ name = 'item %d', cents = %d, stock = %d, tags = { 'a', \"b\" }, weight = %d.5e-1 },",
        i, i * 137, i % 4, i)
end
local saved = "return {\n" .. table.concat(rows, "\n") .. "\n}"

local length = 0
for round = 1, 3500 * scale do
    local environment = { ipairs = ipairs, tostring = tostring, concat = table.concat, format = string.format }
    environment.items = assert(load(saved, "=saved", "t", {}))()
    environment.title = "Page " .. round
    length = length + #compile(page, environment)()
end
print(length)
