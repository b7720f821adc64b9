// No reference can be bound to a bit-field, so generated code reads one through a stand-in.
#pragma once

#include <shardkeep/persist/detail/type_codec.h>

namespace shardkeep::detail {

[[noreturn]] void ThrowBitFieldTooNarrow();

template <class Owner, class Value>
struct BitField {
  void Assign(Value value) const {
    if (!try_assign(*owner, value)) ThrowBitFieldTooNarrow();
  }

  Owner* owner;
  bool (*try_assign)(Owner&, Value);  // False if the value has lost bits.
  Value (*get)(const Owner&);
};

template <class Owner, class Value>
struct TypeCodec<BitField<Owner, Value>> {
  static void Write(GenericWriter& w, const BitField<Owner, Value>& field) {
    w.Write(field.get(*field.owner));
  }
  static void Read(GenericReader& r, BitField<Owner, Value>& field) {
    field.Assign(r.Read<Value>());
  }
  static TypeShape Shape() { return ShapeOf<Value>(); }
};

}  // namespace shardkeep::detail

// A reference to `owner.member`, or a BitField. For a member whose declaration the generator has
// not seen, or has seen to be a bit-field.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SHARDKEEP_DETAIL_MEMBER(owner, member)                                      \
  []<class SkOwner>(SkOwner& sk_owner) -> decltype(auto) {                          \
    using SkValue = decltype(sk_owner.member);                                      \
    if constexpr (::std::is_scalar_v<SkValue> && !requires { &sk_owner.member; }) { \
      return ::shardkeep::detail::BitField<SkOwner, SkValue>{                       \
          &sk_owner,                                                                \
          [](SkOwner& sk_object, SkValue sk_value) {                                \
            sk_object.member = sk_value;                                            \
            return sk_object.member == sk_value;                                    \
          },                                                                        \
          [](const SkOwner& sk_object) -> SkValue { return sk_object.member; }};    \
    } else {                                                                        \
      return (sk_owner.member);                                                     \
    }                                                                               \
  }(owner)
// NOLINTEND(bugprone-macro-parentheses)
