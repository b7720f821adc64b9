#include "engine/save_check.h"

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "record/read_object.h"
#include "record/specialize.h"

namespace shardkeep::detail {

void SaveCheck::Require(const Entity& entity) {
  constexpr std::size_t kMostBytesKept = std::size_t{1} << 20U;
  WriteMode mode{.is_trial = true};
  Access::State<GenericWriter>(scratch_).mode = &mode;
  const AtScopeExit clear([this] {
    EncoderMemory& memory = *Out(scratch_).Memory();
    if (memory.limit - memory.bytes.get() > std::ptrdiff_t{kMostBytesKept}) memory = {};
    Out(scratch_).Clear();
    Access::State<GenericWriter>(scratch_).mode = nullptr;
  });
  try {
    WriteEntity(scratch_, entity);
    CheckRecordSize(Out(scratch_).Size());
    if (!entity.IsDormant() && FlagsReadUnseen(TypeOf(entity))) RequireSameAfterLoad(entity);
  } catch (...) {
    RethrowNaming(entity, "save");
  }
}

// The build refuses a w.Flag that names an unsaved member, but cannot see what every call reads.
bool SaveCheck::FlagsReadUnseen(const TypeInfo& type) {
  std::optional<bool>& known = flags_read_unseen_[type.index];
  if (!known) {
    known =
        ProgramOf(type).flags_read_unseen || (type.base != nullptr && FlagsReadUnseen(*type.base));
  }
  return *known;
}

void SaveCheck::RequireSameAfterLoad(const Entity& entity) {
  const TypeInfo& type = TypeOf(entity);
  const std::string saved = records_.RecordOf(entity);
  const AnyObject loaded = MakeDefault(type);
  records_.ReadOver(type, loaded.Object(), AsBytes(saved), {});
  OwningWriter again(&table_.layouts);
  WriteObject(again, type, loaded.Object());
  const auto fields = records_.FieldsThatDiffer(AsBytes(saved), Out(again).Bytes());
  if (!fields || fields->empty()) return;
  throw Error(Concat("after a load, the next save would change its ", fields->front()->key,
                     "; a w.Flag tests something that is not saved"));
}

}  // namespace shardkeep::detail
