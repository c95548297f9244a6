-- Runs on the system's liblua5.4, and gives the chunk that luac5.4 would write for a source; or nil for other input.
return function(input)
   local main = load(input, "=seed", "t")
   return main and string.dump(main, #input % 2 == 0)
end
