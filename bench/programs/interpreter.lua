-- A small language: a lexer, a precedence parser and a tree-walking evaluator with chained scopes.
local scale = tonumber(arg[1]) or 1

local keywords = { let = true, fn = true, ["if"] = true, ["else"] = true, ["while"] = true }
local token_rules = { { "number", "^%d+" }, { "name", "^[%a_][%w_]*" }, { "symbol", "^[=<]=" }, { "symbol", "^%p" } }

local function tokenize(source)
    local tokens, position = {}, source:find("%S")
    while position do
        for _, rule in ipairs(token_rules) do
            local text = source:match(rule[2], position)
            if text then
                local kind = (rule[1] == "symbol" or keywords[text]) and text or rule[1]
                tokens[#tokens + 1] = { kind = kind, text = text }
                position = source:find("%S", position + #text)
                break
            end
        end
    end
    tokens[#tokens + 1] = { kind = "}" }
    return tokens
end

local Parser = {}
Parser.__index = Parser
local precedence = { ["=="] = 1, ["<"] = 1, ["<="] = 1, ["+"] = 2, ["-"] = 2, ["*"] = 3, ["%"] = 3 }

function Parser:peek() return self.tokens[self.position].kind end

function Parser:accept(kind)
    if self:peek() ~= kind then return nil end
    self.position = self.position + 1
    return self.tokens[self.position - 1]
end

function Parser:expect(kind) return self:accept(kind) or error("expected " .. kind .. " near " .. self:peek()) end

function Parser:list(closer, separator)
    local items = {}
    while not self:accept(closer) do
        items[#items + 1] = self:expression(1)
        self:accept(separator)
    end
    return items
end

function Parser:block()
    self:expect("{")
    return { type = "block", body = self:list("}", ";") }
end

function Parser:primary()
    if self:accept("let") then
        local name = self:expect("name").text
        return { type = "let", name = name, value = self:expect("=") and self:expression(1) }
    elseif self:accept("fn") then
        return { type = "lambda", parameters = self:expect("(") and self:list(")", ","), body = self:block() }
    elseif self:accept("if") then
        local node = { type = "branch", condition = self:expression(1), consequent = self:block() }
        if self:accept("else") then node.alternative = self:block() end
        return node
    elseif self:accept("while") then
        return { type = "loop", condition = self:expression(1), body = self:block() }
    elseif self:accept("(") then
        return self:list(")", ",")[1]
    elseif self:peek() == "number" then
        return { type = "literal", value = tonumber(self:expect("number").text) }
    end
    local name = self:expect("name").text
    if self:accept("=") then return { type = "assign", name = name, value = self:expression(1) } end
    return { type = "variable", name = name }
end

function Parser:expression(minimum)
    local node = self:primary()
    while self:accept("(") do node = { type = "call", callee = node, arguments = self:list(")", ",") } end
    while (precedence[self:peek()] or 0) >= minimum do
        local operator = self:expect(self:peek()).kind
        node = { type = "binary", operator = operator, left = node, right = self:expression(precedence[operator] + 1) }
    end
    return node
end

local visit = {}
local function evaluate(node, scope) return visit[node.type](node, scope) end

local function owner(scope, name)
    while scope.variables[name] == nil do scope = scope.parent or error("undefined: " .. name) end
    return scope.variables
end

function visit.literal(node) return node.value end
function visit.variable(node, scope) return owner(scope, node.name)[node.name] end
function visit.let(node, scope) scope.variables[node.name] = evaluate(node.value, scope) end
function visit.assign(node, scope) owner(scope, node.name)[node.name] = evaluate(node.value, scope) end
function visit.lambda(node, scope) return { definition = node, scope = scope } end

function visit.block(node, scope)
    local result
    for _, statement in ipairs(node.body) do result = evaluate(statement, scope) end
    return result
end

function visit.branch(node, scope)
    if evaluate(node.condition, scope) then return evaluate(node.consequent, scope) end
    return node.alternative and evaluate(node.alternative, scope)
end

function visit.loop(node, scope)
    while evaluate(node.condition, scope) do evaluate(node.body, scope) end
end

function visit.call(node, scope)
    local callee = evaluate(node.callee, scope)
    local inner = { variables = {}, parent = callee.scope }
    for i, parameter in ipairs(callee.definition.parameters) do
        inner.variables[parameter.name] = evaluate(node.arguments[i], scope)
    end
    return evaluate(callee.definition.body, inner)
end

function visit.binary(node, scope)
    local left, right, operator = evaluate(node.left, scope), evaluate(node.right, scope), node.operator
    if operator == "+" then return left + right
    elseif operator == "-" then return left - right
    elseif operator == "*" then return left * right
    elseif operator == "%" then return left % right
    elseif operator == "<" then return left < right
    elseif operator == "<=" then return left <= right
    end
    return left == right
end

local source = [[
    let choose = fn(n, k) { if k == 0 { 1 } else { if k == n { 1 } else { choose(n - 1, k - 1) + choose(n - 1, k) } } };
    let counter = fn() { let count = 0; fn(step) { count = count + step; count } };
    let is_prime = fn(n) {
        let divisor = 2; let prime = 1;
        while divisor * divisor <= n { if n % divisor == 0 { prime = 0 }; divisor = divisor + 1 };
        prime
    };
    let tally = counter(); let n = 2;
    while n < 120 { tally(is_prime(n)); n = n + 1 };
    tally(0) * 1000 + (choose(10, 4) - 1)
]]

local total = 0
for _ = 1, 110 * scale do
    local parser = setmetatable({ tokens = tokenize(source), position = 1 }, Parser)
    total = total + evaluate({ type = "block", body = parser:list("}", ";") }, { variables = {} })
end
print(total)
