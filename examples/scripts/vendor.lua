-- A vendor in the town square of the sample game. Try: wares, and then: buy candle 3

local STALL = { x = 999, y = 1000 }
local PRICES = { candle = 5, torch = 12 }

-- Globals are shared with the other files.
function require_near(player, object, name)
  local here, there = player.location, object.location
  if player.map ~= object.map or math.abs(here.x - there.x) > 2 or math.abs(here.y - there.y) > 2 then
    shard.refuse(("%s is at %d,%d, which is too far"):format(name, there.x, there.y))
  end
end

local function vendor()
  return shard.section("town").props.vendor or shard.refuse("the vendor is away")
end

-- The sample game's treasury gets the gold that is deleted.
local function take_gold(player, cost)
  for _, item in ipairs(shard.contents(player.backpack)) do
    if cost > 0 and shard.is(item, "Gold") then
      local paid = math.min(cost, item.amount)
      shard.delete(shard.split(item, paid))
      cost = cost - paid
    end
  end
  if cost > 0 then shard.refuse("you are short of " .. cost .. " gold") end -- That puts it all back.
end

shard.on("start", function()
  local town = shard.section("town")
  if town.props.vendor then return end
  local mira = shard.create("Mobile")
  mira.name = "Mira the vendor"
  shard.move_to(mira, 0, STALL)
  town.props.vendor = mira
end)

shard.command("wares", "", function()
  local lines = {}
  for ware, price in pairs(PRICES) do
    table.insert(lines, ("%s: %d gold"):format(ware, price))
  end
  table.sort(lines)
  return vendor().name .. " sells these", lines
end)

shard.command("buy", "WARE [COUNT]", function(player, ware, typed_count)
  local mira = vendor()
  require_near(player, mira, mira.name)
  local price = PRICES[ware] or shard.refuse("she sells no such thing; try wares")
  local count = math.tointeger(tonumber(typed_count or 1))
  if not count or count < 1 or count > 100 then shard.refuse("give a count from 1 to 100") end
  if #player.backpack.children >= 125 then shard.refuse("your backpack is full") end

  take_gold(player, price * count)
  local goods = shard.create("Goods")
  goods.name = "a " .. ware
  goods.stackable = true
  goods.amount = count
  goods.props.ware = ware
  shard.put_in(goods, player)
  return ("you pay %d gold"):format(price * count)
end)

shard.admin_command("call-vendor", "X Y", function(x, y)
  shard.move_to(vendor(), 0, { x = math.tointeger(tonumber(x)), y = math.tointeger(tonumber(y)) })
  return vendor().name .. " has moved her stall"
end)
