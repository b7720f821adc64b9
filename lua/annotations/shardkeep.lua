---@meta
-- What scripts can use, for the Lua language server. docs/scripts.md says how to point it here.

---A handle. It has each saved field of its object's class, under the name that `admin show` gives.
---`tostring` gives its ID.
---@class Object
---@field props table<string, any> Saved values of your own.
---@field [string] any

---@class Section: Object
---@field path string

---@class WorldObject: Object
---@field name string?
---@field location Point It is set as a whole.
---@field map integer
---@field hue integer
---@field children Item[] It cannot be set.

---@class Item: WorldObject
---@field amount integer
---@field graphic integer
---@field layer integer
---@field movable boolean
---@field parent WorldObject? It cannot be set.
---@field stackable boolean
---@field visible boolean

---@class Mobile: WorldObject
---@field backpack Item? It cannot be set.
---@field body integer
---@field dexterity integer
---@field hits integer
---@field intelligence integer
---@field mana integer
---@field skills { value: integer, cap: integer }[]
---@field stamina integer
---@field strength integer
---@field target Mobile?

---@class Point
---@field x integer
---@field y integer
---@field z integer?

---The functions that the game has added.
---@type table<string, function>
game = {}

shard = {}

-- These six are for the top of a file.

---Adds a command for players. It returns its reply, and perhaps a list of lines to go before that.
---@param name string One word in lower case.
---@param usage string As "ITEM [AMOUNT]". More words are refused, unless the last ends in "...".
---@param run fun(player: Mobile, ...: string): string?, string[]?
function shard.command(name, usage, run) end

---Adds a command for `admin run NAME`. The operator sees what it prints and returns.
---@param name string
---@param usage string
---@param run fun(...: string): string?
function shard.admin_command(name, usage, run) end

---Says what the timers of that name do.
---@param name string
---@param run fun(owner: Object)
function shard.timer(name, run) end

---Adds a hook. "start" comes after each load; "login" and "logout" are given the character.
---@param event "start"|"login"|"logout"|string
---@param run fun(...: any)
function shard.on(event, run) end

---Keeps the objects of a class in order of a field or a prop, for shard.lookup and the like.
---@param name string
---@param class string
---@param path string As "name" or "props.fame".
---@param unique "unique"? A call that gives two objects one key is then undone.
function shard.index(name, class, path, unique) end

---Counts a field or a prop of a class in a total that only shard.mint and shard.burn can change.
---@param total string
---@param class string
---@param path string
function shard.conserve(total, class, path) end

-- Players

---Undoes the call, and answers the player with this text.
---@param text string
function shard.refuse(text) end

---It is sent once the call has committed, and only if somebody plays that character.
---@param character Mobile
---@param text string
function shard.tell(character, text) end

---@return Mobile[]
function shard.online() end

-- Making and moving. What cannot be done is refused, as by shard.refuse.

---A new item or mobile, which is off-world.
---@param class string
---@return any
function shard.create(class) end

---Also deletes all that it holds.
---@param object Object
function shard.delete(object) end

---@param object WorldObject
---@param map integer
---@param location Point
function shard.move_to(object, map, location) end

---@param item Item
---@param holder WorldObject A container, or a mobile for its backpack.
---@param location Point?
function shard.put_in(item, holder, location) end

---@param item Item
---@param mobile Mobile
function shard.equip(item, mobile) end

---Takes that much off a stack, into a new item beside it. For all of it, returns the stack.
---@param stack Item
---@param amount integer
---@return Item
function shard.split(stack, amount) end

---Adds `from` to `into`, and deletes it. Returns false if they do not stack.
---@param from Item
---@param into Item
---@return boolean
function shard.merge(from, into) end

---Says that this call makes that much of a conserved total.
---@param total string
---@param amount integer
function shard.mint(total, amount) end

---Says that this call destroys that much of a conserved total.
---@param total string
---@param amount integer
function shard.burn(total, amount) end

-- Finding

---@param object Object?
---@return boolean
function shard.exists(object) end

---Whether it is of that class, or of one derived from it.
---@param object Object?
---@param class string
---@return boolean
function shard.is(object, class) end

---@param object Object
---@return string
function shard.class_of(object) end

---@param id string A whole ID, as "0x40000001:3".
---@return any?
function shard.find(id) end

---@param class string
---@return any[]
function shard.all(class) end

---The mobiles, and the items on the ground, within that range.
---@param map integer
---@param centre Point
---@param range integer
---@return WorldObject[]
function shard.near(map, centre, range) end

---What it holds now. The list stays as it is while its items move.
---@param holder WorldObject
---@return Item[]
function shard.contents(holder) end

---The outermost thing that holds it, or else itself.
---@param object WorldObject
---@return WorldObject
function shard.root_of(object) end

---The section at that path, such as "guilds/rangers". It is made if there is none.
---@param path string
---@return Section
function shard.section(path) end

---@param path string
---@return Section?
function shard.find_section(path) end

---@param path string
---@return Section[]
function shard.sections_under(path) end

---The object with that key in an index.
---@param index string
---@param key any
---@return any?
function shard.lookup(index, key) end

---@param index string
---@param low any
---@param high any
---@param most integer?
---@return any[]
function shard.between(index, low, high, most) end

---@param index string
---@param most integer?
---@return any[]
function shard.lowest(index, most) end

---@param index string
---@param most integer?
---@return any[]
function shard.highest(index, most) end

-- Time

---It fires once, and replaces any of that name on that object.
---@param owner Object
---@param name string One that shard.timer defines.
---@param delay string As "30s" or "2 hours", in world time.
function shard.start_timer(owner, name, delay) end

---@param owner Object
---@param name string
function shard.stop_timer(owner, name) end

---@param owner Object
---@param name string
---@return integer? milliseconds
function shard.time_left(owner, name) end

---World time, which stands still while the server is down.
---@return integer milliseconds
function shard.now() end

---@return integer milliseconds Since 1970.
function shard.wall_now() end
