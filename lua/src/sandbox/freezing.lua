-- Once scripts have loaded, all that they can still reach is made constant. A change to it would be
-- neither saved nor undone, and the next reload would lose it.
--
-- A table is frozen where it is: its contents move to a hidden table, which its metatable reads.
-- A local cannot be frozen, so those that some function could assign are checked after each call.
local parts = ...

local ADVICE = "it would not be saved; keep state in an object's props, or in those of a shard.section"

local OWN_SOURCES = { ["=[C]"] = true, [debug.getinfo(1, "S").source] = true }

local METAMETHODS = {}
for name in string.gmatch("add band bnot bor bxor call close concat div eq idiv index le len lt metatable mod mode mul " ..
  "name newindex pairs pow shl shr sub tostring unm", "%a+") do
  METAMETHODS["__" .. name] = true
end

local function refuse_change(frozen, key, value)
  -- A constructor often says this of its class, each time. It holds no state.
  if key == "__index" and rawequal(value, frozen) then return rawset(frozen, key, value) end
  error("the field " .. tostring(key) .. " is assigned in a table that was made while scripts loaded, and " .. ADVICE, 2)
end

local function refuse_global(_, name)
  error("the global " .. tostring(name) .. " is assigned after loading, and " .. ADVICE .. ", or declare it local", 2)
end

-- Lua reads a metatable's metamethods without asking any, so those stay where they are.
local function freeze(original, refuse)
  local class = debug.getmetatable(original)
  local contents, guard = {}, {}
  for key, value in next, original do
    contents[key] = value
    if not METAMETHODS[key] then original[key] = nil end
  end
  if class then
    for key, value in next, class do
      if METAMETHODS[key] then guard[key] = value end
    end
    local inherited = guard.__index
    if type(inherited) == "function" then
      setmetatable(contents, { __index = function(_, key) return inherited(original, key) end })
    else
      setmetatable(contents, { __index = inherited })
    end
  end
  local function next_of_contents(_, key) return next(contents, key) end
  guard.__index, guard.__contents, guard.__newindex, guard.__mode = contents, contents, refuse, nil
  guard.__len = guard.__len or function() return #contents end
  guard.__pairs = guard.__pairs or function() return next_of_contents, original, nil end
  if guard.__metatable == nil then guard.__metatable = class or false end
  debug.setmetatable(original, guard)
end

-- Returns the tables, and the functions in Lua, that can be reached from `roots`, and adds them to
-- `seen`. It does not go into what that has already, nor into the sandbox's own functions.
local function reachable(roots, seen)
  local tables, functions, due = {}, {}, {}
  local function meet(value)
    if (type(value) == "table" or type(value) == "function") and not seen[value] then
      seen[value] = true
      due[#due + 1] = value
    end
  end
  for _, root in ipairs(roots) do meet(root) end
  while #due > 0 do
    local value = table.remove(due)
    if type(value) == "table" then
      tables[#tables + 1] = value
      for key, part in next, value do
        meet(key)
        meet(part)
      end
      meet(debug.getmetatable(value))
    elseif not OWN_SOURCES[debug.getinfo(value, "S").source] then
      functions[#functions + 1] = value
      for number = 1, debug.getinfo(value, "u").nups do meet(select(2, debug.getupvalue(value, number))) end
    end
  end
  return tables, functions
end

-- Returns a function that puts back each local that has changed, and then returns an error for one
-- of them. Nil if none can change.
local function watcher_of_locals(functions)
  local watched = {}
  for _, func in ipairs(functions) do
    for number = 1, parts.bytecode.may_assign_upvalue(func) and debug.getinfo(func, "u").nups or 0 do
      local name, value = debug.getupvalue(func, number)
      watched[#watched + 1] = { func = func, number = number, name = name, value = value }
    end
  end
  if #watched == 0 then return nil end
  return function()
    local message
    for _, one in ipairs(watched) do
      local _, now = debug.getupvalue(one.func, one.number)
      local is_nan = type(now) == "number" and now ~= now and one.value ~= one.value
      if not rawequal(now, one.value) and not is_nan then
        debug.setupvalue(one.func, one.number, one.value)
        local where = debug.getinfo(one.func, "S")
        message = string.format("%s:%d: the local %s, from outside this function, is assigned after loading, and %s",
          where.short_src, where.linedefined, one.name, ADVICE)
      end
    end
    return message
  end
end

-- What the game's own Lua has is not the scripts' to freeze, even if they hold on to it.
local of_game = {}
reachable({ parts.globals_of_game }, of_game)

return {
  -- `roots` is a list that starts with the globals.
  seal = function(roots)
    local tables, functions = reachable(roots, of_game)
    for _, one in ipairs(tables) do freeze(one, rawequal(one, roots[1]) and refuse_global or refuse_change) end
    of_game = nil
    return watcher_of_locals(functions)
  end,
}
