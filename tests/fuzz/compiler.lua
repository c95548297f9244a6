-- The input is source text. It must compile if and only if it does on the peer, or else fail in the same words.
return function(input)
    local compiled, message = load(input, "=input", "t")
    if compiled then return "compiled" end
    -- The peer may reach a limit sooner.
    if message:find("too many") or message:find("overflow") then return nil end
    -- Lua 5.4.4 takes a call's parenthesis to be on the line where its function starts.
    return (message:gsub(" %(to close '%(' at line %d+%)", ""))
end
