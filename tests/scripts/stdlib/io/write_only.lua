-- Reading a file that is open only for writing is a failure, and not its end.
-- skip windows: Microsoft's C runtime gives no reason, and Wine's takes it for the end
local path = os.tmpname()
print(io.open(path, "a"):read()) -- expect: nil	Bad file descriptor	9
os.remove(path)
