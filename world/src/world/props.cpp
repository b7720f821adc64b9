#include "base/concat.h"
#include "record/prop_parts.h"
#include "world/indexes.h"

namespace shardkeep {
namespace {

Prop SumOf(const Prop& value, const Prop& number, bool subtracts) {
  if (value.GetKind() == Prop::Kind::kReal || number.GetKind() == Prop::Kind::kReal)
    return subtracts ? value.Number() - number.Number() : value.Number() + number.Number();
  std::int64_t sum = 0;
  if (subtracts ? __builtin_sub_overflow(value.Integer(), number.Integer(), &sum)
                : __builtin_add_overflow(value.Integer(), number.Integer(), &sum)) {
    throw Error(detail::Concat(value.Integer(), subtracts ? " - " : " + ", number.Integer(),
                               " does not fit in 64 bits"));
  }
  return sum;
}

}  // namespace

PropEditor PropEditor::operator[](std::string_view key) const {
  PropEditor part = *this;
  part.path_.emplace_back(key);
  return part;
}

PropEditor PropEditor::operator[](std::size_t index) const {
  return (*this)[std::to_string(index)];
}

const Prop& PropEditor::Value() const { return detail::PropAt(values_->Props(), path_); }

PropEditor& PropEditor::operator=(Prop value) {
  values_->PutProp(path_, std::move(value));
  return *this;
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment, cert-oop54-cpp): the value is copied first.
PropEditor& PropEditor::operator=(const PropEditor& other) {
  values_->PutProp(path_, other.Value());
  return *this;
}

PropEditor& PropEditor::operator+=(const Prop& number) {
  return *this = SumOf(Value(), number, false);
}

PropEditor& PropEditor::operator-=(const Prop& number) {
  return *this = SumOf(Value(), number, true);
}

void PropEditor::Append(Prop element) {
  if (IsSet()) {
    (*this)[Value().Elements().size()] = std::move(element);
  } else {
    *this = Prop::List({std::move(element)});
  }
}

detail::FieldEditor& detail::FieldsOf(const World& world) {
  std::optional<FieldEditor>& fields = world.indexes_->fields;
  if (!fields) fields.emplace(const_cast<World&>(world), EditHooks());
  return *fields;
}

Prop World::Get(Ref<Entity> object, std::string_view path) const {
  RefuseForeign(object, "read by name");
  detail::FieldEditor& fields = detail::FieldsOf(*this);
  return fields.Get(*object, fields.KeysOf(*object, path));
}

void World::Set(Ref<Entity> object, std::string_view path, const Prop& value) {
  RefuseForeign(object, "changed");
  detail::FieldEditor& fields = detail::FieldsOf(*this);
  fields.Set(object, fields.KeysOf(*object, path), value);
}

}  // namespace shardkeep
