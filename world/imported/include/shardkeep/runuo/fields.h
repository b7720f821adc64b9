// What RunUO's base classes save beyond the fields that Shardkeep's Item and Mobile have. An
// imported object keeps all of it, even once its class has been ported.
#pragma once

#include <shardkeep/persist/persist.h>

#include <map>

namespace shardkeep::runuo {

using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;

// UTC in current servers, and local time in old RunUO.
using DateTime = std::chrono::sys_time<Ticks>;
inline constexpr DateTime kNever{Ticks(-621'355'968'000'000'000)};

// Where an item was before it was picked up.
struct Bounce {
  SHARDKEEP_PERSISTENT(Bounce, "RunuoBounce");
  void Serialize(GenericWriter& w) const;

  std::uint8_t map = 0;
  Point3D location;
  Point3D world_location;
  Ref<Entity> parent;
};

// A bit of ItemFields::state_bits that RunUO does not use. The World sets it when an item's last
// child leaves, so that it is still known for a container.
inline constexpr std::int32_t kWasEmptied = 1 << 30;

// The fields that a fork has added to a base class, by the names that its layout file gives them.
// Each has its value as text, or if it is a list or comes with each skill, several values.
using ForkFields = Boxed<std::map<std::string, std::vector<std::string>>>;

struct ItemFields {
  SHARDKEEP_PERSISTENT(ItemFields, "RunuoItemFields");
  void Serialize(GenericWriter& w) const;

  std::uint8_t version = 9;
  std::uint8_t direction = 0;
  std::uint8_t light = 0;
  std::uint8_t loot_type = 0;
  std::uint8_t grid_slot = 0;
  std::int32_t state_bits = 3;
  std::int32_t saved_flags = 0;
  std::optional<double> weight;  // Empty for the class's default.
  Boxed<Bounce> bounce;
  Ref<Entity> insured_for;
  Ref<Entity> blessed_for;
  Ref<Entity> held_by;

  // As RunUO wrote them: a house foundation's design, ServUO's sockets or honesty data, and the
  // blocks of every class below Item.
  std::vector<std::byte> house_bytes;
  std::vector<std::byte> socket_bytes;
  std::vector<std::byte> subclass_bytes;

  ForkFields fork{};
};

// What a skill has besides its value and its cap.
struct SkillDetail {
  std::uint8_t lock = 0;
  std::int32_t mastery_volume = 0;
  DateTime next_gain = kNever;
};

struct Hair {
  std::int32_t graphic = 0;
  std::int32_t hue = 0;
};

struct MobileFields {
  SHARDKEEP_PERSISTENT(MobileFields, "RunuoMobileFields");
  void Serialize(GenericWriter& w) const;

  std::uint8_t version = 31;
  bool player = false;
  std::uint8_t access_level = 0;
  std::uint8_t race = 0;
  std::uint8_t direction = 0;
  bool female = false;
  std::optional<std::string> title;
  std::optional<std::string> profile;
  std::optional<std::string> language;
  std::array<std::optional<Hair>, 3> hair_beard_face;
  std::int32_t name_hue = 0;
  std::int32_t blood_hue = 0;
  std::array<std::int32_t, 4> speech_emote_whisper_yell_hues{};
  std::int32_t base_sound = 0;

  std::int32_t fame = 0;
  std::int32_t karma = 0;
  std::int32_t kills = 0;
  std::int32_t short_term_murders = 0;
  std::int32_t deaths = 0;
  std::int32_t tithing_points = 0;
  std::array<std::int32_t, 8> virtues{};

  std::int32_t stat_cap = 0;
  std::array<std::int32_t, 6> stat_caps{};  // Strength, dexterity, intelligence; then their maxima.
  std::array<std::uint8_t, 3> stat_locks{};
  std::array<Ticks, 3> last_stat_gains{};  // Relative to the time of the save.
  std::int32_t skill_cap = 0;
  std::int32_t current_mastery = 0;
  std::map<std::uint32_t, SkillDetail> skill_details;
  std::int32_t virtual_armor = 0;
  std::int32_t magic_absorb = 0;
  std::int32_t max_followers = 0;
  std::int32_t hunger = 0;
  std::int32_t thirst = 0;
  std::int32_t alcohol = 0;

  std::int32_t guild = 0;  // An ID under runuo/guilds; 0 for none.
  std::optional<std::string> guild_title;
  Ref<Entity> guild_fealty;
  Ref<Entity> corpse;
  Ref<Entity> holding;
  std::vector<Ref<Entity>> stabled;
  Point3D logout_location;
  std::uint8_t logout_map = 0;
  std::vector<DateTime> stuck_menu_uses;
  std::vector<std::optional<std::string>> slayer_weaknesses;

  bool blessed = false;
  bool criminal = false;
  bool hidden = false;
  bool war_mode = false;
  bool squelched = false;
  bool cannot_walk = false;
  bool can_swim = false;
  bool ignores_mobiles = false;
  bool guard_immune = false;
  bool special_slayer_rules = false;
  bool disarm_ready = false;
  bool stun_ready = false;
  bool profile_locked = false;
  bool page_notify = false;
  bool show_guild_title = false;
  bool show_guild_abbreviation = false;

  std::vector<std::byte> subclass_bytes;
  ForkFields fork{};
};

struct GuildFields {
  SHARDKEEP_PERSISTENT(GuildFields, "RunuoGuildFields");
  void Serialize(GenericWriter& w) const;

  std::int32_t id = 0;
  std::optional<std::string> name;
  std::optional<std::string> abbreviation;
  std::optional<std::string> charter;
  std::optional<std::string> website;
  Ref<Entity> leader;
  Ref<Entity> guildstone;
  std::vector<Ref<Entity>> members;
  std::vector<std::int32_t> allies;
  std::vector<std::int32_t> enemies;
  std::vector<std::byte> record_bytes;  // All of it, wars and alliances included.
};

}  // namespace shardkeep::runuo

template <>
struct shardkeep::Converter<shardkeep::runuo::SkillDetail> {
  using Detail = runuo::SkillDetail;
  static constexpr auto kFields =
      std::tuple(Field("lock", &Detail::lock), Field("mastery_volume", &Detail::mastery_volume),
                 Field("next_gain", &Detail::next_gain));
};

template <>
struct shardkeep::Converter<shardkeep::runuo::Hair> {
  static constexpr auto kFields =
      std::tuple(Field("graphic", &runuo::Hair::graphic), Field("hue", &runuo::Hair::hue));
};
