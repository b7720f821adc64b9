#include <shardkeep/lua/scripts.h>

#include "base/words.h"
#include "lua/engine.h"

namespace shardkeep {

Scripts::Scripts(World& world, ScriptOptions options)
    : engine_(std::make_unique<detail::ScriptEngine>(world, std::move(options))) {}

Scripts::~Scripts() = default;

void Scripts::Add(const std::string& name, detail::ScriptFunction function) {
  engine_->AddFunction(name, std::move(function));
}
void Scripts::AddEvent(const std::string& name) { engine_->events.insert(name); }
void Scripts::ShareGlobal(const std::string& name) { engine_->shared_globals.insert(name); }
void Scripts::ReserveCommand(const std::string& name) { engine_->reserved_commands.insert(name); }

void Scripts::ReserveSections(const std::string& path) {
  engine_->rules.reserved_sections.push_back(path);
}

void Scripts::Load(const std::string& directory, const ScriptLimits& limits) {
  if (directory.empty()) throw Error("the scripts' directory has an empty name");
  engine_->Load({directory, limits, {}, nullptr});
}

const std::map<std::string, std::string, std::less<>>& Scripts::Commands() const {
  return engine_->Loaded().usages;
}

ScriptReply Scripts::RunCommand(std::string_view name, Ref<Mobile> character,
                                std::span<const std::string_view> arguments) {
  return engine_->RunCommand(detail::Lowercase(name), character, arguments);
}

void Scripts::Fire(std::string_view event, std::initializer_list<Prop> arguments) {
  engine_->Fire(event, arguments);
}

std::string Scripts::LoadForHost(const Setting& setting) {
  engine_->log = setting.log;
  return engine_->Load(setting);
}

void Scripts::ForgetHost() { engine_->log = nullptr; }

std::vector<GameAdminCommand> Scripts::AdminCommands() {
  std::vector<GameAdminCommand> commands;
  for (const auto& [name, handler] : engine_->Loaded().admin_commands) {
    commands.push_back(
        {name, handler.usage,
         std::bind_front(&detail::ScriptEngine::RunAdminCommand, engine_.get(), name)});
  }
  return commands;
}

std::string Scripts::RunOnce(const std::string& name, const std::string& source) {
  return engine_->RunOnce(name, source);
}

}  // namespace shardkeep
