-- Lua matches a pattern in C, where no limit of time can reach it, and a pattern can take
-- exponential time. So a search that could be long is first rehearsed here, step for step. If the
-- script's time runs out, it does so here. If not, the real search is as short, and far quicker.
--
-- Text has the scripts' own methods while this runs, so it calls none.
local parts = ...

local find, gmatch, gsub, match, sub = string.find, string.gmatch, string.gsub, string.match, string.sub

local MOST_UNREHEARSED_STEPS = 3e7

local function could_be_long(text, pattern, is_plain)
  local steps = (#text + 1.0) * (#pattern + 1)
  if not is_plain then
    local _, runs = gsub(pattern, "[*+-]", "")
    local _, scans = gsub(pattern, "%%[b1-9]", "")
    local _, choices = gsub(pattern, "?", "")
    steps = steps * (#text + 1.0) ^ (runs + scans) * 2.0 ^ choices
  end
  return steps > MOST_UNREHEARSED_STEPS
end

-- Returns the position after the single character or class that starts there.
local function end_of_class(pattern, at)
  local first = sub(pattern, at, at)
  if first == "%" then return at + 2 end
  if first ~= "[" then return at + 1 end
  at = at + (sub(pattern, at + 1, at + 1) == "^" and 2 or 1)
  repeat
    if at > #pattern then error("malformed pattern (missing ']')", 0) end
    at = at + (sub(pattern, at, at) == "%" and 2 or 1)
  until sub(pattern, at, at) == "]"
  return at + 1
end

-- Returns the step that starts there, and the position after it. A step's `one` is a pattern that
-- matches it once, and its `run` as often as it can.
local function step_at(pattern, at)
  local first, second = sub(pattern, at, at), sub(pattern, at + 1, at + 1)
  if first == "(" or first == ")" then return { kind = first }, at + 1 end
  if first == "$" and second == "" then return { kind = "$" }, at + 1 end
  if first == "%" and find(second, "%d") then return { kind = "again", capture = tonumber(second) }, at + 2 end
  if first == "%" and (second == "b" or second == "f") then
    local after = second == "b" and at + 4 or end_of_class(pattern, at + 2)
    return { kind = "once", one = "^" .. sub(pattern, at, after - 1) }, after
  end
  local after = end_of_class(pattern, at)
  local class = sub(pattern, at, after - 1)
  if find(class, "^[]^$*+?-]$") then class = "%" .. class end
  local step = { kind = match(pattern, "^[*+?-]", after) or "once", one = "^" .. class, run = "^" .. class .. "*" }
  return step, step.kind == "once" and after or after + 1
end

local function steps_of(pattern)
  local steps, open, captures, at = {}, {}, 0, 1
  while at <= #pattern do
    local step
    step, at = step_at(pattern, at)
    if step.kind == "(" then
      captures = captures + 1
      open[#open + 1] = captures
      step.capture = captures
    elseif step.kind == ")" then
      step.capture = table.remove(open) or error("invalid pattern capture", 0)
    end
    steps[#steps + 1] = step
  end
  return steps
end

-- Returns a function that matches from a position, and gives the one after the match, or nil.
local function matcher(text, steps)
  local starts, ends = {}, {}
  local function from(at, number)
    local step = steps[number]
    if step == nil then return at end
    local kind = step.kind
    if kind == "(" or kind == ")" then
      (kind == "(" and starts or ends)[step.capture] = at
      return from(at, number + 1)
    elseif kind == "$" then
      return at > #text and at or nil
    elseif kind == "again" then
      if not ends[step.capture] then error("invalid capture index in pattern", 0) end
      local captured = sub(text, starts[step.capture], ends[step.capture] - 1)
      return sub(text, at, at + #captured - 1) == captured and from(at + #captured, number + 1) or nil
    elseif kind == "-" then
      local after = from(at, number + 1)
      if after or not find(text, step.one, at) then return after end
      return from(at + 1, number)
    end
    local _, last = find(text, (kind == "*" or kind == "+") and step.run or step.one, at)
    if kind == "once" then
      if last then return from(last + 1, number + 1) end
      return nil
    end
    for next_at = (last or at - 1) + 1, kind == "+" and at + 1 or at, -1 do
      local after = from(next_at, number + 1)
      if after then return after end
    end
    return nil
  end
  return from
end

local function is_text(value)
  return type(value) == "string" or type(value) == "number"
end

-- `how` has `start`, `most` matches, `is_plain` and `ignores_anchor`. What is of the wrong type is
-- left for the real function to refuse.
local function rehearse(text, pattern, how)
  if not is_text(text) or not is_text(pattern) then return end
  text, pattern = tostring(text), tostring(pattern)
  if not could_be_long(text, pattern, how.is_plain) then return end
  if how.is_plain then pattern = gsub(pattern, "%p", "%%%0") end
  local is_anchored = not how.ignores_anchor and sub(pattern, 1, 1) == "^"
  local from = matcher(text, steps_of(is_anchored and sub(pattern, 2) or pattern))
  local at = math.tointeger(tonumber(how.start or 1)) or 1
  at = math.max(at < 0 and #text + at + 1 or at, 1)
  local left, last_end = tonumber(how.most or math.huge) or 0, nil
  while left > 0 and at <= #text + 1 do
    local after = from(at, 1)
    if after and after ~= last_end then
      at, last_end, left = after, after, left - 1
    else
      at = at + 1
    end
    if is_anchored then return end
  end
end

return {
  find = parts.as_built_in(function(text, pattern, start, is_plain)
    local has_no_magic = type(pattern) == "string" and not find(pattern, "[%^$*+?.([%%-]")
    rehearse(text, pattern, { start = start, most = 1, is_plain = is_plain or has_no_magic })
    return find(text, pattern, start, is_plain)
  end),
  match = parts.as_built_in(function(text, pattern, start)
    rehearse(text, pattern, { start = start, most = 1 })
    return match(text, pattern, start)
  end),
  gmatch = parts.as_built_in(function(text, pattern, start)
    rehearse(text, pattern, { start = start, ignores_anchor = true })
    return gmatch(text, pattern, start)
  end),
  gsub = parts.as_built_in(function(text, pattern, replacement, most)
    rehearse(text, pattern, { most = most })
    return gsub(text, pattern, replacement, most)
  end),
}
