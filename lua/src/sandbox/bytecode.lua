-- Tells whether a function can assign a local from outside it, by its code as Lua 5.4 dumps that.
-- Lua does not promise that format. So where the dump is not as expected, the answer is yes, which
-- costs only time.
local byte, unpack = string.byte, string.unpack

local HEADER_BYTES = 32
local SET_UPVALUE = 10
local NUMBER_TAGS = { [3] = true, [19] = true }
local TEXT_TAGS = { [4] = true, [20] = true }

local function scan(dump)
  local at, assigns = HEADER_BYTES + 1, false

  -- Seven bits a byte, the highest first. The last byte has its top bit set.
  local function count()
    local number = 0
    repeat
      local next_byte = byte(dump, at)
      at, number = at + 1, number << 7 | next_byte & 0x7F
    until next_byte >= 0x80
    return number
  end
  local function skip(bytes) at = at + bytes end
  local function skip_text() skip(math.max(count() - 1, 0)) end

  local function read_function()
    skip_text() -- Its file, first line and last line; and its parameters and size of stack.
    count()
    count()
    skip(3)
    for _ = 1, count() do
      assigns = assigns or unpack("=I4", dump, at) & 0x7F == SET_UPVALUE
      skip(4)
    end
    for _ = 1, count() do
      local tag = byte(dump, at)
      skip(NUMBER_TAGS[tag] and 9 or 1)
      if TEXT_TAGS[tag] then skip_text() end
    end
    skip(3 * count()) -- Where it finds its upvalues.
    for _ = 1, count() do read_function() end
    skip(4) -- Four lists for debugging, which have been stripped.
  end

  read_function()
  return assigns or at ~= #dump + 1
end

return {
  -- It must be a function in Lua. Those that it makes count too.
  may_assign_upvalue = function(func)
    local is_read, assigns = pcall(scan, string.dump(func, true))
    return not is_read or assigns
  end,
}
