-- A quest that can be done again and again: light three candles at the shrine, within ten minutes.
-- Try: vigil, then light three times, and then vigil again.

local SHRINE = { x = 1000, y = 999 }
local CANDLES = 3
local REWARD = 25

local function require_at_shrine(player)
  require_near(player, shard.section("town").props.shrine or shard.refuse("the shrine is gone"), "the shrine")
end

local function pay(player, amount)
  local gold = shard.create("Gold")
  gold.amount = amount
  shard.mint("gold", amount)
  for _, pile in ipairs(shard.contents(player.backpack)) do
    if shard.merge(gold, pile) then return end
  end
  shard.put_in(gold, player)
end

shard.on("start", function()
  local town = shard.section("town")
  if town.props.shrine then return end
  local shrine = shard.create("Item")
  shrine.name = "a shrine"
  shrine.movable = false
  shard.move_to(shrine, 0, SHRINE)
  town.props.shrine = shrine
end)

shard.command("vigil", "", function(player)
  require_at_shrine(player)
  local vigil = player.props.vigil
  if not vigil then
    player.props.vigil = { lit = 0 }
    shard.start_timer(player, "vigil ends", "10m")
    return ("light %d candles here; the vendor sells them"):format(CANDLES)
  end
  if vigil.lit < CANDLES then shard.refuse(("you have lit %d of %d"):format(vigil.lit, CANDLES)) end

  -- These are saved together or not at all, so no crash can pay twice.
  player.props.vigil = nil
  player.props.vigils_kept = (player.props.vigils_kept or 0) + 1
  shard.stop_timer(player, "vigil ends")
  pay(player, REWARD)
  return ("you are paid %d gold for vigil %d"):format(REWARD, player.props.vigils_kept)
end)

shard.command("light", "", function(player)
  require_at_shrine(player)
  local vigil = player.props.vigil or shard.refuse("you keep no vigil; try vigil")
  if vigil.lit == CANDLES then shard.refuse("that is enough; try vigil") end
  for _, item in ipairs(shard.contents(player.backpack)) do
    if item.props.ware == "candle" then
      shard.delete(shard.split(item, 1))
      vigil.lit = vigil.lit + 1
      return ("you light candle %d"):format(vigil.lit)
    end
  end
  shard.refuse("you have no candle")
end)

shard.timer("vigil ends", function(player)
  player.props.vigil = nil
  shard.tell(player, "your candles have gone out")
end)

shard.on("login", function(player)
  local vigil = player.props.vigil
  if vigil then shard.tell(player, ("your vigil goes on, with %d lit"):format(vigil.lit)) end
end)
