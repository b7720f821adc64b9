#include <shardkeep/runuo/fields.h>

namespace shardkeep::runuo {

void Bounce::Serialize(GenericWriter& w) const {
  w.Write(map);
  w.Write(location);
  w.Write(world_location);
  w.Write(parent);
}

void ItemFields::Serialize(GenericWriter& w) const {
  const int our_version = w.Version(1);
  w.Write(version);
  w.WriteUnless(direction, 0);
  w.WriteUnless(light, 0);
  w.WriteUnless(loot_type, 0);
  w.WriteUnless(grid_slot, 0);
  w.WriteUnless(state_bits, 3);
  w.WriteUnless(saved_flags, 0);
  w.Write(weight);
  w.Write(bounce);
  if (w.Flag(insured_for.IsSet())) w.Write(insured_for);
  if (w.Flag(blessed_for.IsSet())) w.Write(blessed_for);
  if (w.Flag(held_by.IsSet())) w.Write(held_by);
  if (w.Flag(!house_bytes.empty())) w.Write(house_bytes);
  if (w.Flag(!socket_bytes.empty())) w.Write(socket_bytes);
  w.Write(subclass_bytes);
  if (our_version >= 1 && w.Flag(fork.has_value())) w.Write(fork);
}

void MobileFields::Serialize(GenericWriter& w) const {
  const int our_version = w.Version(1);
  w.Write(version);
  w.Write(player);
  w.Write(access_level);
  w.Write(race);
  w.Write(direction);
  w.Write(female);
  w.Write(title);
  w.Write(profile);
  w.Write(language);
  w.Write(hair_beard_face);
  w.Write(name_hue);
  w.Write(blood_hue);
  w.Write(speech_emote_whisper_yell_hues);
  w.Write(base_sound);
  w.Write(fame);
  w.Write(karma);
  w.Write(kills);
  w.Write(short_term_murders);
  w.Write(deaths);
  w.Write(tithing_points);
  w.Write(virtues);
  w.Write(stat_cap);
  w.Write(stat_caps);
  w.Write(stat_locks);
  w.Write(last_stat_gains);
  w.Write(skill_cap);
  w.Write(current_mastery);
  w.Write(skill_details);
  w.Write(virtual_armor);
  w.Write(magic_absorb);
  w.Write(max_followers);
  w.Write(hunger);
  w.Write(thirst);
  w.Write(alcohol);
  w.Write(guild);
  w.Write(guild_title);
  w.Write(guild_fealty);
  w.Write(corpse);
  w.Write(holding);
  w.Write(stabled);
  w.Write(logout_location);
  w.Write(logout_map);
  w.Write(stuck_menu_uses);
  w.Write(slayer_weaknesses);
  w.Write(blessed);
  w.Write(criminal);
  w.Write(hidden);
  w.Write(war_mode);
  w.Write(squelched);
  w.Write(cannot_walk);
  w.Write(can_swim);
  w.Write(ignores_mobiles);
  w.Write(guard_immune);
  w.Write(special_slayer_rules);
  w.Write(disarm_ready);
  w.Write(stun_ready);
  w.Write(profile_locked);
  w.Write(page_notify);
  w.Write(show_guild_title);
  w.Write(show_guild_abbreviation);
  w.Write(subclass_bytes);
  if (our_version >= 1 && w.Flag(fork.has_value())) w.Write(fork);
}

void GuildFields::Serialize(GenericWriter& w) const {
  w.Write(id);
  w.Write(name);
  w.Write(abbreviation);
  w.Write(charter);
  w.Write(website);
  w.Write(leader);
  w.Write(guildstone);
  w.Write(members);
  w.Write(allies);
  w.Write(enemies);
  w.Write(record_bytes);
}

}  // namespace shardkeep::runuo
