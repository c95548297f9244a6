-- A search engine for source code that forgives typos:  tycho search.lua FILE...
--
-- It indexes every word in the files, then answers queries for words of theirs with a letter left out.
-- It has a hot spot and a leak, both of a kind that real programs have. The two profiles lead to them.

---@class Match
---@field word string
---@field distance integer  edits that turn the query into the word

---@class Index
---@field words string[]                  each distinct word
---@field places table<string, string[]>  "file:line" for each use of a word
local Index = {}
Index.__index = Index

---@return Index
function Index.new()
    return setmetatable({ words = {}, places = {} }, Index)
end

---@param path string
function Index:add_file(path)
    local line_number = 0
    for line in io.lines(path) do
        line_number = line_number + 1
        for word in line:lower():gmatch("%a%a%a%a+") do
            if not self.places[word] then
                self.places[word] = {}
                table.insert(self.words, word)
            end
            table.insert(self.places[word], path .. ":" .. line_number)
        end
    end
end

---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
    local row = {}
    for j = 1, #b + 1 do row[j] = j - 1 end
    for i = 1, #a do
        local diagonal = row[1]
        row[1] = i
        for j = 1, #b do
            local cost = a:sub(i, i) == b:sub(j, j) and 0 or 1
            diagonal, row[j + 1] = row[j + 1], math.min(row[j + 1] + 1, row[j] + 1, diagonal + cost)
        end
    end
    return row[#b + 1]
end

---@param query string
---@return Match[]
function Index:score_words(query)
    local matches = {}
    for i, word in ipairs(self.words) do
        matches[i] = { word = word, distance = edit_distance(query, word) }
    end
    return matches
end

---The latest queries, for the arrow keys, with their answers.
---@type { query: string, matches: Match[] }[]
local history = {}

---@param query string
---@return string word  the closest word
---@return string[] places  where it is used
function Index:search(query)
    local matches = self:score_words(query)
    table.insert(history, { query = query, matches = matches })
    local best = matches[1]
    for _, match in ipairs(matches) do
        if match.distance < best.distance then best = match end
    end
    return best.word, self.places[best.word]
end

local index = Index.new()
for _, path in ipairs(arg) do index:add_file(path) end
if #index.words == 0 then
    io.stderr:write("usage: tycho search.lua FILE...  (text files with some words in them)\n")
    os.exit(1)
end
print(("Indexed %d distinct words in %d files."):format(#index.words, #arg))

local QUERY_COUNT <const> = 150
local corrected = 0
for number = 1, QUERY_COUNT do
    local meant = index.words[number * 7919 % #index.words + 1]
    local typed = meant:sub(1, 2) .. meant:sub(4)
    local word, places = index:search(typed)
    if word == meant then corrected = corrected + 1 end
    if number <= 3 then print(("  %-12s did you mean %q? First used at %s"):format(typed, word, places[1])) end
end
print(("Found the intended word for %d of %d mistyped queries."):format(corrected, #history))

local snapshot_path = os.getenv("SEARCH_SNAPSHOT")
if snapshot_path then require("tycho.profiler").snapshot(snapshot_path) end
