#pragma once

#include <shardkeep/persist/detail/type_info.h>
#include <shardkeep/persist/detail/wire.h>

#include <chrono>

namespace shardkeep {
namespace detail {

class ReadPlans;
class RetiredValues;
struct LayerPlan;
struct Lender;
struct ReferenceTable;

template <class T>
struct TypeCodec;

// Redirects references while objects are brought back under new IDs.
class NewIds {
 public:
  virtual ~NewIds() = default;
  [[nodiscard]] virtual ObjectId Find(ObjectId old) const = 0;

  // For a Ref<T>. `pointer` is the type of a T*, since T itself may be incomplete.
  [[nodiscard]] virtual ObjectId FindFor(ObjectId old, const std::type_info& /*pointer*/) const {
    return Find(old);
  }
};

// For the check after linking, which asks what a member would be if a load did not reset it.
class ResetTrial {
 public:
  virtual ~ResetTrial() = default;

  // Asked of each member that a condition may skip, and whose initializer is not zero or empty.
  // `has_member` tells the layers apart.
  virtual bool Spares(const char* has_member, std::size_t slot) = 0;
};

struct ReaderState {
  Decoder in;
  const ReadPlans* plans = nullptr;  // Null where sub-objects cannot be read.
  ReferenceTable* table = nullptr;   // What references are attached to; may be null.
  const NewIds* new_ids = nullptr;
  int depth = 0;
  bool outdated = false;    // Something read was saved in a layout that this build does not write.
  bool reshaped = false;    // More was done than to give new fields their defaults.
  bool overwrites = false;  // The object has been in use, and so lacks its defaults.

  // How many links into other worlds have been read. Those that were keys may have become equal.
  std::uint32_t severed_links = 0;
  bool keys_may_repeat = false;  // They are invented ones.

  const Lender* lender = nullptr;  // For bytes that were written with WriteMode::loans.
  ResetTrial* reset_trial = nullptr;

  // A parcel's world times are moved by its schema, which cannot see into a Converter's own bytes.
  // Those are moved by this much as its Read hook reads them.
  std::chrono::milliseconds converter_time_shift{};
  bool is_in_converter = false;

  // The layer being read.
  int version = 0;
  const char* has_member = nullptr;  // By the generator's numbering: is it in that version?
  RetiredValues* retired = nullptr;
};

}  // namespace detail

// Mirrors GenericWriter. Generated code uses it; you meet it only in a Converter's Read hook.
// Every read throws DamageError if the bytes do not hold such a value.
class GenericReader {
 public:
  template <class T>
  [[gnu::always_inline]] void Read(T& value) {
    detail::TypeCodec<T>::Read(*this, value);
  }

  template <class T>
  T Read() {
    T value{};
    Read(value);
    return value;
  }

  [[gnu::always_inline]] bool Flag() { return state_.in.Bit(); }

 private:
  friend struct detail::Access;
  detail::ReaderState state_;
};

namespace detail {

inline Decoder& In(GenericReader& r) { return Access::State(r).in; }

// Reads what WriteObject wrote into `object`, which must be of the class that was saved.
void ReadObjectInto(GenericReader& r, const TypeInfo& type, void* object);

}  // namespace detail
}  // namespace shardkeep
