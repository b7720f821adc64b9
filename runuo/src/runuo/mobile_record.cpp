#include "runuo/records.h"

namespace shardkeep::runuo {
namespace {

// The place after the mask of each skill that has anything of its own.
constexpr const char* kSkillMask = "skill_mask";

std::uint8_t ReadMask(Reader& in, unsigned known, const char* what) {
  const std::uint8_t mask = in.ReadByte();
  if ((mask & ~known) != 0) throw DamageError(std::string(what) + " has bits that are not known");
  return mask;
}

void ReadHair(Reader& in, MobileFields& f) {
  const unsigned mask = ReadMask(in, f.version >= 33 ? 7 : 3, "its hair mask");
  for (std::size_t i = 0; i < f.hair_beard_face.size(); ++i) {
    if ((mask >> i & 1U) == 0) continue;
    in.ReadIntBetween(0, 0, "its hair's version");
    f.hair_beard_face.at(i) = Hair{in.ReadInt(), in.ReadInt()};
  }
}

// Each version put its new fields first.
void ReadNewerFields(FieldWalk& walk, MobileFields& f, bool is_runuo_32) {
  Reader& in = walk.in;
  if (f.version >= 37) walk.Field("show_guild_abbreviation", f.show_guild_abbreviation);
  if (f.version >= 36) {
    walk.Field("blood_hue", f.blood_hue);
    walk.Field("deaths", f.deaths);
  }
  if (f.version >= 35) walk.Field("guard_immune", f.guard_immune);
  if (f.version >= 34) walk.Field("stat_caps", f.stat_caps);
  if (f.version >= 33) {
    walk.Field("special_slayer_rules", f.special_slayer_rules);
    walk.Field("slayer_weaknesses", [&] {
      for (std::size_t n = in.ReadBool() ? in.ReadCount(1) : 0; n > 0; --n)
        f.slayer_weaknesses.push_back(in.ReadString());
    });
  }
  if (f.version >= 32) walk.FieldIf(!is_runuo_32, "ignores_mobiles", f.ignores_mobiles);
  if (f.version >= 31) walk.Field("last_stat_gains", f.last_stat_gains);
  if (f.version >= 30) walk.Field("hair_beard_face", [&] { ReadHair(in, f); });
  if (f.version >= 29) walk.Field("race", f.race);
  if (f.version <= 30)
    walk.Field("last_stat_gains", [&] { f.last_stat_gains.fill(in.ReadTimeSpan()); });
}

void ReadVirtues(Reader& in, MobileFields& f) {
  ReadMask(in, 1, "its virtues' version");
  const unsigned mask = in.ReadByte();
  for (std::size_t i = 0; i < f.virtues.size(); ++i)
    f.virtues.at(i) = (mask >> i & 1U) != 0 ? in.ReadInt() : 0;
}

void ReadSkills(FieldWalk& walk, MobileRecord& mobile) {
  Reader& in = walk.in;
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
    walk.Place(kSkillMask);
    if (mask == 0) mask = 7;  // An old form with all three.
    if ((mask & 1U) != 0) mobile.skills[id].first = in.ReadUShort();
    if ((mask & 2U) != 0) mobile.skills[id].second = in.ReadUShort();
    if ((mask & 4U) != 0) mobile.fields.skill_details[id].lock = ReadMask(in, 3, "a skill's lock");
    if ((mask & 8U) != 0) mobile.fields.skill_details[id].mastery_volume = in.ReadInt();
    if ((mask & 16U) != 0) mobile.fields.skill_details[id].next_gain = in.ReadDateTime();
  }
}

void ReadStanding(FieldWalk& walk, MobileFields& f) {
  walk.Field("stabled", [&] { f.stabled = walk.in.ReadRefList(); });
  walk.Field("cannot_walk", f.cannot_walk);
  walk.Field("virtues", [&] { ReadVirtues(walk.in, f); });
  walk.Field("thirst", f.thirst);
  walk.Field("alcohol", f.alcohol);
  walk.Field("short_term_murders", f.short_term_murders);
  walk.Field("max_followers", f.max_followers);
  walk.Field("magic_absorb", f.magic_absorb);
  walk.Field("guild_fealty", f.guild_fealty);
  walk.Field("guild", f.guild);
  walk.Field("show_guild_title", f.show_guild_title);
  walk.Field("can_swim", f.can_swim);
  walk.Field("squelched", f.squelched);
  walk.Field("holding", f.holding);
  walk.Field("virtual_armor", f.virtual_armor);
  walk.Field("base_sound", f.base_sound);
  if (f.version <= 37) {
    walk.Field("disarm_ready", f.disarm_ready);
    walk.Field("stun_ready", f.stun_ready);
  }
  walk.Field("stat_cap", f.stat_cap);
  walk.Field("name_hue", f.name_hue);
  walk.Field("hunger", f.hunger);
}

void ReadAppearance(FieldWalk& walk, MobileRecord& mobile) {
  MobileFields& f = mobile.fields;
  walk.Field("location", mobile.location);
  walk.Field("body", mobile.body);
  walk.Field("name", mobile.name);
  walk.Field("guild_title", f.guild_title);
  walk.Field("criminal", f.criminal);
  walk.Field("kills", f.kills);
  walk.Field("speech_emote_whisper_yell_hues", f.speech_emote_whisper_yell_hues);
  walk.Field("language", f.language);
  walk.Field("female", f.female);
  walk.Field("war_mode", f.war_mode);
  walk.Field("hidden", f.hidden);
  walk.Field("direction", f.direction);
  walk.Field("hue", mobile.hue);
}

void ReadPlayerFields(FieldWalk& walk, MobileFields& f, bool is_runuo_32) {
  Reader& in = walk.in;
  walk.Field("player", f.player);
  walk.Field("title", f.title);
  walk.Field("profile", f.profile);
  walk.Field("profile_locked", f.profile_locked);
  walk.Field("page_notify", f.page_notify);
  walk.Field("logout_location", f.logout_location);
  walk.Field("logout_map", f.logout_map);
  walk.Field("stat_locks", [&] {
    for (std::uint8_t& lock : f.stat_locks) lock = ReadMask(in, 3, "a stat's lock");
  });
  walk.FieldIf(!is_runuo_32, "stuck_menu_uses", [&] {
    for (std::size_t n = in.ReadBool() ? in.ReadCount(8) : 0; n > 0; --n)
      f.stuck_menu_uses.push_back(in.ReadDateTime());
  });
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

MobileRecord ParseMobile(FieldWalk& walk, Dialect dialect) {
  constexpr std::array kStats = {"strength", "dexterity", "intelligence",
                                 "hits",     "stamina",   "mana"};
  MobileRecord mobile;
  MobileFields& f = mobile.fields;
  f.version = static_cast<std::uint8_t>(
      walk.Version(kMobileVersions.least, kMobileVersions.most, "the Mobile version"));
  const bool is_runuo_32 = f.version == 32 && dialect == Dialect::kRunUO;
  ReadNewerFields(walk, f, is_runuo_32);
  walk.Field("tithing_points", f.tithing_points);
  walk.Field("corpse", f.corpse);
  walk.Field("created", mobile.created);
  ReadStanding(walk, f);
  ReadAppearance(walk, mobile);
  for (std::size_t i = 0; i < kStats.size(); ++i) walk.Field(kStats.at(i), mobile.stats.at(i));
  walk.Field("map", mobile.map);
  walk.Field("blessed", f.blessed);
  walk.Field("fame", f.fame);
  walk.Field("karma", f.karma);
  walk.Field("access_level", f.access_level);
  walk.Field("skills", [&] { ReadSkills(walk, mobile); });
  walk.Field("children", [&] { mobile.children = ReadSerials(walk.in); });
  ReadPlayerFields(walk, f, is_runuo_32);
  f.subclass_bytes.assign(walk.in.Rest().begin(), walk.in.Rest().end());
  f.fork = walk.TakeForkFields();
  return mobile;
}

std::vector<FieldName> FieldsOfVersion(EntityKind kind, std::int32_t version) {
  Reader nothing({}, nullptr);
  const ForkRecords no_forks;
  FieldWalk walk(nothing, no_forks);
  std::vector<FieldName> names;
  walk.ListInto(names, version);
  if (kind == EntityKind::kItem) {
    ParseItem(walk, "");
  } else {
    ParseMobile(walk, Dialect::kServUO);  // Its version 32 has all the fields of the other.
    walk.Place(kSkillMask);
  }
  return names;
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
