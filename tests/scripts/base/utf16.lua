-- A source file saved as UTF-16 is refused with a message that says so.
-- skip lua5.4: it reports an unexpected symbol
local path = os.tmpname()
for _, content in ipairs({ "\xFF\xFEx\0", "\xFE\xFF\0x" }) do
    assert(io.open(path, "wb")):write(content):close()
    print(select(2, loadfile(path)):sub(#path + 1))
end
os.remove(path)
-- expect: :1: the file is encoded as UTF-16; save it as UTF-8
-- expect: :1: the file is encoded as UTF-16; save it as UTF-8
