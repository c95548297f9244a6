-- Data processing in a fluent style: reading CSV, then filtering, joining, grouping and ordering the rows.
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local function split(line)
    local fields, start = {}, 1
    repeat
        local comma = line:find(",", start, true)
        fields[#fields + 1] = line:sub(start, comma and comma - 1)
        start = comma and comma + 1
    until not start
    return fields
end

local Query = {}
Query.__index = Query
local function query(rows) return setmetatable({ rows = rows }, Query) end

local function read_csv(text)
    local rows, header = {}, nil
    for line in text:gmatch("(.-)\n") do
        if header then
            local row = {}
            for column, field in ipairs(split(line)) do row[header[column]] = tonumber(field) or field end
            table.insert(rows, row)
        else
            header = split(line)
        end
    end
    return query(rows)
end

function Query:select(transform)
    local rows = {}
    for _, row in ipairs(self.rows) do rows[#rows + 1] = transform(row) end
    return query(rows)
end

function Query:where(keep)
    return self:select(function(row) return keep(row) and row or nil end)
end

function Query:join(other, column)
    local index = {}
    for _, row in ipairs(other.rows) do index[row[column]] = row end
    return self:select(function(row)
        local joined = {}
        for key, value in pairs(row) do joined[key] = value end
        for key, value in pairs(index[row[column]]) do joined[key] = value end
        return joined
    end)
end

function Query:group_by(key_of)
    local groups, by_key = {}, {}
    for _, row in ipairs(self.rows) do
        local key = key_of(row)
        if not by_key[key] then
            by_key[key] = { key = key, members = query({}) }
            table.insert(groups, by_key[key])
        end
        table.insert(by_key[key].members.rows, row)
    end
    return query(groups)
end

function Query:sum(column)
    local sum = 0
    for _, row in ipairs(self.rows) do sum = sum + row[column] end
    return sum
end

function Query:order_by(column)
    table.sort(self.rows, function(a, b) return a[column] > b[column] end)
    return self
end

local regions = { "north", "south", "east", "west" }
local customer_lines, order_lines = { "customer,name,region\n" }, { "order,customer,month,quantity,cents\n" }
for id = 1, 300 do customer_lines[id + 1] = ("%d,Customer %d,%s\n"):format(id, id, regions[random(4)]) end
for id = 1, 4000 do
    order_lines[id + 1] = ("%d,%d,2024-%02d,%d,%d\n"):format(id, random(300), random(12), random(9), random(9999))
end

local best
for _ = 1, 13 * scale do
    best = read_csv(table.concat(order_lines))
        :where(function(order) return order.quantity > 1 end)
        :join(read_csv(table.concat(customer_lines)), "customer")
        :select(function(row) return { region = row.region, month = row.month, value = row.quantity * row.cents } end)
        :group_by(function(row) return row.region .. " " .. row.month end)
        :select(function(group) return { key = group.key, revenue = group.members:sum("value") } end)
        :order_by("revenue").rows[1]
end
print(best.key, best.revenue)
