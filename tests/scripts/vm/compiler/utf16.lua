-- A source file saved as UTF-16 is named as such, with or without its byte order mark.
-- skip lua5.4: it reports an unexpected symbol
for _, source in ipairs { "\xFF\xFEx\0=\0001\0", "\xFE\xFF\0x\0=\0001", "x\0=\0001\0", "\0x\0=\0001" } do
  assert(select(2, load(source, "=file")) == "file:1: the source is encoded as UTF-16; save it as UTF-8")
end
print(load("return'\0a\0'")():byte(1, -1)) -- expect: 0	97	0
