-- An uncaught error ends the script with its position, after what was already printed.
print("before") -- expect: before
local settings = {}
print(settings.window.width) -- expect error: uncaught.lua:4: attempt to index a nil value (field 'window')
