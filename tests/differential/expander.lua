-- Expands a weighted grammar into program text, keeping track of which variables are in scope.
--
-- A rule is a list of weights and templates. A negative weight marks a template that is safe at any depth, and every
-- recursive rule has one. In a template:
--   $name       expands that rule, or calls it if it is a function
--   $name:1     does the same, and `$1` later repeats the text
--   $new_TYPE   makes up a variable name, not yet in scope
--   $in         brings the new names into scope until the template ends; `$keep` until the block ends
--   $var_TYPE   names a variable of that type that is in scope
--   $~          is a space, or now and then a line break
local Expander = {}
Expander.__index = Expander

local MAX_DEPTH = 7

local function parse_template(template)
   local parts, position = {}, 1
   while true do
      local first, last, name = template:find("%$([%a_~]+)", position)
      local repeat_first, repeat_last, repeated = template:find("%$(%d)", position)
      if repeat_first and (not first or repeat_first < first) then
         first, last, name = repeat_first, repeat_last, nil
      end
      parts[#parts + 1] = template:sub(position, first and first - 1)
      if not first then return parts end
      if name and name:sub(1, 1) == "~" then name, last = "~", first + 1 end
      local slot = name and template:match("^:(%d)", last + 1)
      parts[#parts + 1] = name and {
         name = name, slot = slot, new_type = name:match("^new_(.*)"), variable_type = name:match("^var_(.*)"),
      } or { repeated = repeated }
      position = last + (slot and 3 or 1)
   end
end

-- Lists each template once per unit of weight, so that choosing is one lookup.
local function compile_rule(rule)
   local all, shallow = {}, {}
   for index = 1, #rule, 2 do
      local weight, parts = rule[index], parse_template(rule[index + 1])
      for _ = 1, math.abs(weight) do
         all[#all + 1] = parts
         if weight < 0 then shallow[#shallow + 1] = parts end
      end
   end
   return { all = all, shallow = #shallow > 0 and shallow or all }
end

function Expander.new(rule_sets)
   local rules = {}
   for _, set in ipairs(rule_sets) do
      for name, rule in pairs(set) do
         assert(not rules[name], name)
         rules[name] = type(rule) == "function" and rule or compile_rule(rule)
      end
   end
   return setmetatable({ rules = rules }, Expander)
end

-- Returns 1..count. Not math.random, so that a seed means the same program under every interpreter.
function Expander:random(count)
   local state = self.state * 6364136223846793005 + 1442695040888963407
   self.state = state
   return (state >> 33) % count + 1
end

function Expander:pick(list)
   return list[self:random(#list)]
end

function Expander:declare(variable_type, name)
   local names = self.names[variable_type] or {}
   self.names[variable_type] = names
   names[#names + 1] = name
   self.declared[#self.declared + 1] = names
end

function Expander:leave_scope(mark)
   for index = #self.declared, mark + 1, -1 do
      table.remove(self.declared[index])
      self.declared[index] = nil
   end
end

-- Favours recent variables, which are the ones in registers.
function Expander:variable(variable_type)
   local names = assert(self.names[variable_type], variable_type)
   return names[math.max(self:random(#names), self:random(#names))]
end

function Expander:expand_part(part, frame)
   local name = part.name
   if part.variable_type then return self:variable(part.variable_type) end
   if part.new_type then
      self.name_count = self.name_count + 1
      local fresh = part.new_type:sub(1, 1) .. self.name_count
      frame[#frame + 1] = { part.new_type, fresh }
      return fresh
   end
   if name == "~" then return self.breaks_lines and self:random(12) == 1 and "\n" or " " end
   if name ~= "in" and name ~= "keep" then return self:expand(name) end
   if name == "in" then frame.mark = frame.mark or #self.declared end
   for index = 1, #frame do
      self:declare(frame[index][1], frame[index][2])
      frame[index] = nil
   end
   return ""
end

function Expander:expand(name)
   local rule = assert(self.rules[name], name)
   if type(rule) == "function" then return rule(self) end
   self.budget = self.budget - 1
   local parts = self:pick((self.depth < MAX_DEPTH and self.budget > 0) and rule.all or rule.shallow)
   if #parts == 1 then return parts[1] end

   local frame, text = {}, ""
   self.depth = self.depth + 1
   for index, part in ipairs(parts) do
      local piece = part
      if part.repeated then
         piece = frame[part.repeated]
      elseif part.name then
         piece = self:expand_part(part, frame)
         -- Lua 5.4.4 blames another line than 5.4.8 for a call whose function spans lines.
         if parts[index + 1]:find("^[:(]") then piece = piece:gsub("\n", " ") end
         if part.slot then frame[part.slot] = piece end
      end
      text = text .. piece
   end
   self.depth = self.depth - 1
   if frame.mark then self:leave_scope(frame.mark) end
   return text
end

function Expander:program(seed)
   self.seed, self.state = seed, seed
   for _ = 1, 3 do self.state = self:random(1 << 31) << 32 ~ self.state end
   self.names, self.declared, self.name_count, self.depth, self.budget = {}, {}, 0, 0, 0
   self.loop_depth, self.is_in_loop, self.is_vararg = 0, false, true
   return self:expand("program")
end

return Expander
