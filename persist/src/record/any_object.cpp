#include <shardkeep/persist/owned.h>

#include "record/read_object.h"

namespace shardkeep::detail {

AnyObject::AnyObject(const TypeInfo& type)
    : type_(&type), memory_(::operator new(type.size, std::align_val_t{type.alignment})) {}

AnyObject::~AnyObject() {
  if (type_ == nullptr) return;
  if (object_ != nullptr) type_->destruct(object_);
  if (memory_ != nullptr) ::operator delete(memory_, std::align_val_t{type_->alignment});
  delete type_->dormant;
}

void* AnyObject::As(const TypeInfo& base) const {
  if (object_ == nullptr || !type_->IsA(base)) return nullptr;
  return LayerOf(*type_, object_, base);
}

std::string_view SavedNameOf(const TypeInfo* type) {
  if (type == nullptr) return {};
  return type->dormant != nullptr ? type->dormant->layout->Name() : type->name;
}

}  // namespace shardkeep::detail
