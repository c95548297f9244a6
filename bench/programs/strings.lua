-- Making and taking apart strings: `..`, format, sub, byte, char, rep, upper, concat and number conversion.
local scale = tonumber(arg[1]) or 1

local function rotate(text)
    local letters = {}
    for i = 1, #text do
        local byte = text:byte(i)
        if byte >= 97 and byte <= 122 then byte = (byte - 84) % 26 + 97 end
        letters[#letters + 1] = string.char(byte)
    end
    return table.concat(letters)
end

local function count_vowels(text)
    local count = 0
    for i = 1, #text do
        local letter = text:sub(i, i)
        if letter == "a" or letter == "e" or letter == "i" or letter == "o" then count = count + 1 end
    end
    return count
end

local function pad(text, width) return text .. string.rep(" ", width - #text) end

local names = { "ada", "grace", "edsger", "barbara", "niklaus", "roberto" }
local total = 0
for page = 1, 800 * scale do
    local report = ""
    for row = 1, 50 do
        local name = names[row % #names + 1]
        local id = name .. "_" .. page * 50 + row
        local price = string.format("%.2f", row * 1.25)
        local title = name:sub(1, 1):upper() .. name:sub(2)
        local line = string.format("%3d | %s | %8s | %s", row, pad(id, 18), price, title)
        total = total + tonumber(price) + #tostring(row * page) + count_vowels(id)
        if rotate(id) < id:reverse() then total = total + 1 end
        report = report .. line .. "\n"
    end
    total = total + #report:lower()
end
print(string.format("%.2f", total))
