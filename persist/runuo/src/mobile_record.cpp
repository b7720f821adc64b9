#include "records.h"

namespace shardkeep::runuo {
namespace {

std::uint8_t ReadMask(Reader& in, unsigned known, const char* what) {
  const std::uint8_t mask = in.ReadByte();
  if ((mask & ~known) != 0) throw DamageError(std::string(what) + " has bits that are not known");
  return mask;
}

template <std::size_t Size>
void ReadInts(Reader& in, std::array<std::int32_t, Size>& values) {
  for (std::int32_t& value : values) value = in.ReadInt();
}

// Each version put its new fields first.
void ReadNewerFields(Reader& in, MobileFields& f, bool is_runuo_32) {
  if (f.version >= 37) f.show_guild_abbreviation = in.ReadBool();
  if (f.version >= 36) {
    f.blood_hue = in.ReadInt();
    f.deaths = in.ReadInt();
  }
  if (f.version >= 35) f.guard_immune = in.ReadBool();
  if (f.version >= 34) ReadInts(in, f.stat_caps);
  if (f.version >= 33) {
    f.special_slayer_rules = in.ReadBool();
    for (std::size_t n = in.ReadBool() ? in.ReadCount(1) : 0; n > 0; --n)
      f.slayer_weaknesses.push_back(in.ReadString());
  }
  if (f.version >= 32 && !is_runuo_32) f.ignores_mobiles = in.ReadBool();
  if (f.version >= 31)
    f.last_stat_gains = {in.ReadTimeSpan(), in.ReadTimeSpan(), in.ReadTimeSpan()};
  const unsigned hair =
      f.version >= 30 ? ReadMask(in, f.version >= 33 ? 7 : 3, "its hair mask") : 0U;
  for (std::size_t i = 0; i < f.hair_beard_face.size(); ++i) {
    if ((hair >> i & 1U) == 0) continue;
    in.ReadIntBetween(0, 0, "its hair's version");
    f.hair_beard_face.at(i) = Hair{in.ReadInt(), in.ReadInt()};
  }
  if (f.version >= 29) f.race = in.ReadByte();
  if (f.version <= 30) f.last_stat_gains.fill(in.ReadTimeSpan());
}

void ReadVirtues(Reader& in, MobileFields& f) {
  ReadMask(in, 1, "its virtues' version");
  const unsigned mask = in.ReadByte();
  for (std::size_t i = 0; i < f.virtues.size(); ++i)
    f.virtues.at(i) = (mask >> i & 1U) != 0 ? in.ReadInt() : 0;
}

void ReadSkills(Reader& in, MobileRecord& mobile) {
  constexpr unsigned kAllDefaults = 0xFF;
  const int version = in.ReadIntBetween(3, 4, "its skills' version");
  if (version == 4) mobile.fields.current_mastery = in.ReadInt();
  mobile.fields.skill_cap = in.ReadInt();
  mobile.skills.assign(in.ReadCount(1), {0, 1000});
  for (std::uint32_t id = 0; id < mobile.skills.size(); ++id) {
    unsigned mask = in.ReadByte();
    if (mask == kAllDefaults) continue;
    if (mask > (version == 4 ? 0x1FU : 0x07U))
      throw DamageError("a skill's mask has bits that are not known");
    if (mask == 0) mask = 7;  // An old form with all three.
    if ((mask & 1U) != 0) mobile.skills[id].first = in.ReadUShort();
    if ((mask & 2U) != 0) mobile.skills[id].second = in.ReadUShort();
    if ((mask & 4U) != 0) mobile.fields.skill_details[id].lock = ReadMask(in, 3, "a skill's lock");
    if ((mask & 8U) != 0) mobile.fields.skill_details[id].mastery_volume = in.ReadInt();
    if ((mask & 16U) != 0) mobile.fields.skill_details[id].next_gain = in.ReadDateTime();
  }
}

void ReadStanding(Reader& in, MobileFields& f) {
  f.stabled = in.ReadRefList();
  f.cannot_walk = in.ReadBool();
  ReadVirtues(in, f);
  for (std::int32_t* value :
       {&f.thirst, &f.alcohol, &f.short_term_murders, &f.max_followers, &f.magic_absorb})
    *value = in.ReadInt();
  f.guild_fealty = in.ReadRef();
  f.guild = in.ReadInt();
  for (bool* value : {&f.show_guild_title, &f.can_swim, &f.squelched}) *value = in.ReadBool();
  f.holding = in.ReadRef();
  f.virtual_armor = in.ReadInt();
  f.base_sound = in.ReadInt();
  if (f.version <= 37) {
    f.disarm_ready = in.ReadBool();
    f.stun_ready = in.ReadBool();
  }
  for (std::int32_t* value : {&f.stat_cap, &f.name_hue, &f.hunger}) *value = in.ReadInt();
}

void ReadAppearance(Reader& in, MobileRecord& mobile) {
  MobileFields& f = mobile.fields;
  mobile.location = in.ReadPoint3D();
  mobile.body = in.ReadInt();
  mobile.name = in.ReadString();
  f.guild_title = in.ReadString();
  f.criminal = in.ReadBool();
  f.kills = in.ReadInt();
  ReadInts(in, f.speech_emote_whisper_yell_hues);
  f.language = in.ReadString();
  for (bool* value : {&f.female, &f.war_mode, &f.hidden}) *value = in.ReadBool();
  f.direction = in.ReadByte();
  mobile.hue = in.ReadInt();
}

std::vector<std::int32_t> ReadGuildIds(Reader& in) {
  std::vector<std::int32_t> ids(in.ReadCount(4));
  for (std::int32_t& id : ids) id = in.ReadInt();
  return ids;
}

void SkipWarsAndAlliance(Reader& in) {
  for (int list = 0; list < 2; ++list) {
    for (std::size_t wars = in.ReadCount(37); wars > 0; --wars) {
      in.ReadIntBetween(0, 0, "a war's version");
      in.ReadBytes(32);
      in.ReadBool();
    }
  }
  if (!in.ReadBool()) {
    in.ReadInt();
    return;
  }
  in.ReadIntBetween(0, 0, "an alliance's version");
  in.ReadString();
  in.ReadInt();
  ReadGuildIds(in);
  ReadGuildIds(in);
}

}  // namespace

MobileRecord ParseMobile(Reader& in, Dialect dialect) {
  MobileRecord mobile;
  MobileFields& f = mobile.fields;
  f.version = static_cast<std::uint8_t>(in.ReadIntBetween(28, 38, "the Mobile version"));
  const bool is_runuo_32 = f.version == 32 && dialect == Dialect::kRunUO;
  ReadNewerFields(in, f, is_runuo_32);
  f.tithing_points = in.ReadInt();
  f.corpse = in.ReadRef();
  mobile.created = in.ReadDateTime();
  ReadStanding(in, f);
  ReadAppearance(in, mobile);
  ReadInts(in, mobile.stats);
  mobile.map = in.ReadByte();
  f.blessed = in.ReadBool();
  f.fame = in.ReadInt();
  f.karma = in.ReadInt();
  f.access_level = in.ReadByte();
  ReadSkills(in, mobile);
  mobile.children = ReadSerials(in);
  f.player = in.ReadBool();
  f.title = in.ReadString();
  f.profile = in.ReadString();
  f.profile_locked = in.ReadBool();
  f.page_notify = in.ReadBool();
  f.logout_location = in.ReadPoint3D();
  f.logout_map = in.ReadByte();
  for (std::uint8_t& lock : f.stat_locks) lock = ReadMask(in, 3, "a stat's lock");
  for (std::size_t n = !is_runuo_32 && in.ReadBool() ? in.ReadCount(8) : 0; n > 0; --n)
    f.stuck_menu_uses.push_back(in.ReadDateTime());
  f.subclass_bytes.assign(in.Rest().begin(), in.Rest().end());
  return mobile;
}

GuildFields ParseGuild(Reader& in, std::int32_t id) {
  GuildFields guild;
  guild.id = id;
  guild.record_bytes.assign(in.Rest().begin(), in.Rest().end());
  if (in.ReadIntBetween(4, 5, "the Guild version") == 5) SkipWarsAndAlliance(in);
  ReadGuildIds(in);
  ReadGuildIds(in);
  in.ReadDateTime();
  in.ReadInt();
  in.ReadDateTime();
  guild.leader = in.ReadRef();
  guild.name = in.ReadString();
  guild.abbreviation = in.ReadString();
  guild.allies = ReadGuildIds(in);
  guild.enemies = ReadGuildIds(in);
  ReadGuildIds(in);
  ReadGuildIds(in);
  guild.members = in.ReadRefList();
  in.ReadRefList();
  in.ReadRefList();
  guild.guildstone = in.ReadRef();
  in.ReadRef();
  guild.charter = in.ReadString();
  guild.website = in.ReadString();
  if (!in.Rest().empty()) throw DamageError("bytes are left over");
  return guild;
}

}  // namespace shardkeep::runuo
