#include "record/layout.h"

namespace shardkeep::detail {
namespace {

Step& Add(std::vector<Step>& steps, StepKind kind, Site site = {}) {
  Step& step = steps.emplace_back();
  step.kind = kind;
  step.site = site;
  return step;
}

}  // namespace

// A list in `open_` stays put, because its parent's list grows only after it has been closed.
LayerBuilder::LayerBuilder(Program& program) : program_(program), open_{&program.steps} {}

void LayerBuilder::Source(const char* file, const char* members) {
  program_.file = file;
  program_.members = members;
}
void LayerBuilder::Version(int version) { program_.version = version; }
void LayerBuilder::RetiredBase(const char* name) { program_.retired_bases.emplace_back(name); }

void LayerBuilder::AddField(Site site, const char* name, FieldRole role, TypeShape type,
                            const Encoder* usual) {
  Step& step = Add(*open_.back(), StepKind::kField, site);
  step.name = name;
  step.role = role;
  step.type = std::move(type);
  if (usual != nullptr) step.usual = AsText(usual->Bytes());
}

void LayerBuilder::AddFlagVariable(int line, const char* name) {
  program_.flag_variables.emplace_back(line, name);
}
void LayerBuilder::FlagReadsUnseen() { program_.flags_read_unseen = true; }

void LayerBuilder::NamedFlag(Site site) { Add(*open_.back(), StepKind::kFlag, site); }

void LayerBuilder::BeginLoop(Site site, const char* name, FieldRole role,
                             std::size_t fixed_length) {
  Step& step = Add(*open_.back(), StepKind::kLoop, site);
  step.name = name;
  step.role = role;
  step.fixed_length = fixed_length;
  open_.push_back(&step.body);
}

void LayerBuilder::BeginIf(int line, Expression condition) {
  Step& step = Add(*open_.back(), StepKind::kIf, {line, 0});
  step.condition = std::move(condition);
  open_.push_back(&step.body);
}

void LayerBuilder::Else() {
  open_.pop_back();
  open_.push_back(&open_.back()->back().otherwise);
}

void LayerBuilder::BeginBlock() { open_.push_back(&Add(*open_.back(), StepKind::kBlock).body); }
void LayerBuilder::End() { open_.pop_back(); }
void LayerBuilder::Break() { Add(*open_.back(), StepKind::kBreak); }
void LayerBuilder::Continue() { Add(*open_.back(), StepKind::kContinue); }
void LayerBuilder::Return() { Add(*open_.back(), StepKind::kReturn); }

void FieldBinder::Add(std::uint32_t tag, void* address, decltype(Member::read) read,
                      decltype(Member::write) write, decltype(Member::reset) reset) {
  if (tag == only_tag_.value_or(tag))
    members_.push_back({tag, address, read, write, reset, nullptr});
}

const FieldBinder::Member* FieldBinder::Find(std::uint32_t tag) const {
  for (const Member& member : members_) {
    if (member.tag == tag) return &member;
  }
  return nullptr;
}

}  // namespace shardkeep::detail
