-- The globals that scripts start with: the parts of Lua's libraries that reach nothing outside the
-- script, and that its limits can interrupt.
local parts = ...
local built_in = parts.as_built_in

local LONGEST_UNCHECKED = 1000

local function copy_of(library, changes)
  local copy = {}
  for name, value in pairs(library) do copy[name] = value end
  for name, value in pairs(changes) do copy[name] = value or nil end
  return copy
end

local safe_string = copy_of(copy_of(string, parts.patterns), {
  dump = false,
  rep = built_in(function(text, times, separator)
    if text == "" and (separator or "") == "" then return "" end -- That would count to `times` for nothing.
    return string.rep(text, times, separator)
  end),
})

-- The game's own Lua may run within a script's call, and use methods that it has added to text.
if parts.string_methods_of_game then
  setmetatable(safe_string, {
    __index = function(_, name) return name ~= "dump" and parts.string_methods_of_game[name] or nil end,
  })
end

-- A loop in C over a long range, or over what __len claims, runs no instruction that could be
-- counted. So such a table is given to it behind a stand-in whose metamethods are in Lua.
local function counted(list)
  if type(list) ~= "table" then return list end
  return setmetatable({}, {
    __index = function(_, key) return list[key] end,
    __newindex = function(_, key, value) list[key] = value end,
    __len = function() return #list end,
  })
end

local function counted_if_long(list)
  return type(list) == "table" and #list > LONGEST_UNCHECKED and counted(list) or list
end

local function shifting(operation)
  return built_in(function(list, ...)
    local shifts = select("#", ...) > (operation == table.insert and 1 or 0)
    return operation(shifts and counted_if_long(list) or list, ...)
  end)
end

local safe_table = copy_of(table, {
  insert = shifting(table.insert),
  remove = shifting(table.remove),
  sort = built_in(function(list, is_before)
    return table.sort(list, is_before or function(a, b) return a < b end)
  end),
  concat = built_in(function(list, ...)
    return table.concat(debug.getmetatable(list) and counted(list) or list, ...)
  end),
  move = built_in(function(from, first, last, to_position, to)
    local source = counted(from)
    table.move(source, first, last, to_position, (to == nil or rawequal(to, from)) and source or to)
    return to or from
  end),
})

-- A view or a frozen table has no contents of its own, and so only pairs can go through it.
local function safe_next(list, key)
  local meta = type(list) == "table" and debug.getmetatable(list)
  if meta and rawget(meta, "__contents") then return next(meta.__contents, key) end
  if not meta or rawget(meta, "__name") ~= "table" then return next(list, key) end
  local is_next = key == nil
  for other, value in pairs(list) do
    if is_next then return other, value end
    is_next = other == key
  end
  if not is_next then error("that key has been removed, and so has no next; use pairs", 2) end
  return nil
end

-- A table that is stored in the middle of a loop over it becomes a view, which Lua's own next would
-- find empty. So the loop goes by the keys that it had at the start.
local function safe_pairs(list)
  if type(list) ~= "table" or debug.getmetatable(list) then return pairs(list) end
  local keys, at = {}, 0
  for key in next, list do keys[#keys + 1] = key end
  return function()
    while at < #keys do
      at = at + 1
      local value = list[keys[at]]
      if value ~= nil then return keys[at], value end
    end
  end, list, nil
end

local globals = copy_of(parts.extras, {
  _VERSION = _VERSION,
  assert = assert,
  error = error,
  ipairs = ipairs,
  rawequal = rawequal,
  select = select,
  tonumber = tonumber,
  tostring = tostring,
  type = type,
  math = copy_of(math, {}),
  utf8 = copy_of(utf8, {}),
  string = safe_string,
  table = safe_table,
  next = built_in(safe_next),
  pairs = built_in(safe_pairs),
  getmetatable = built_in(function(value)
    return type(value) == "table" and getmetatable(value) or nil
  end),
  setmetatable = built_in(function(value, meta)
    if type(meta) == "table" and rawget(meta, "__gc") ~= nil then
      error("a script can have no __gc, which would run outside any transaction", 2)
    end
    return setmetatable(value, meta)
  end),
})
globals._G = globals

local NO_FILES = "scripts have no access to files or processes"
local ONE_SET = "all files in the scripts' directory are run, in order of name, and share their globals"
local NO_RAW = "that would go round the checks on what is saved"
local WITHHELD = {
  io = NO_FILES,
  os = NO_FILES .. "; for the time, use shard.wall_now()",
  dofile = ONE_SET,
  loadfile = ONE_SET,
  package = ONE_SET,
  require = ONE_SET,
  load = ONE_SET,
  coroutine = "a call that waits could not be saved; use shard.start_timer",
  xpcall = "use pcall",
  collectgarbage = "the server sees to that",
  debug = NO_RAW,
  rawget = NO_RAW,
  rawlen = NO_RAW,
  rawset = NO_RAW,
}
setmetatable(globals, {
  __index = function(_, name)
    if WITHHELD[name] then error(name .. " is not available: " .. WITHHELD[name], 2) end
  end,
})

return {
  globals = globals,
  string_metatable = copy_of(debug.getmetatable(""), { __index = safe_string }),
  seal = function(handlers)
    table.insert(handlers, 1, globals)
    table.insert(handlers, safe_string)
    return parts.freezing.seal(handlers)
  end,
}
