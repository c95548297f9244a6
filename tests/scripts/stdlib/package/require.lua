-- require asks each searcher in turn, and remembers what the loader gave.
package.preload.greeting = function(...) return table.concat({ ... }, " from ") end
print(require("greeting")) -- expect: greeting from :preload:	:preload:
print(select("#", require("greeting"))) -- expect: 1
package.preload.silent = function() end
package.preload.stored = function(name) package.loaded[name] = "by itself" end
print(require("silent"), (require("stored"))) -- expect: true	by itself

package.path, package.cpath = "./_?.lua;./?/init.lua", "./?.so"
print(require("module")) -- expect: loaded as module	./_module.lua
print((select(2, pcall(require, "a.b")):gsub("\n\t", " / ")))
-- expect: module 'a.b' not found: / no field package.preload['a.b'] / no file './_a/b.lua' / no file './a/b/init.lua' / no file './a/b.so' / no file './a.so'
-- on windows: module 'a.b' not found: / no field package.preload['a.b'] / no file './_a\b.lua' / no file './a\b/init.lua' / no file './a\b.so' / no file './a.so'
print(package.searchpath("x.module", "?;./_?.lua", "x.", "")) -- expect: ./_module.lua
print(select(3, package.loadlib("./missing.so", "*"))) -- expect: open
table.insert(package.searchers, function(name) return function(_, extra) return name .. extra end, "!" end)
print(require("custom")) -- expect: custom!	!
package.path = nil
print(pcall(require, "other")) -- expect: false	'package.path' must be a string
print(pcall(package.searchpath)) -- expect: false	bad argument #2 to 'package.searchpath' (string expected, got no value)
