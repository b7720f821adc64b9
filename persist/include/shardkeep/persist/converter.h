#pragma once

#include <tuple>

namespace shardkeep {

// Specialize this to save a type that you cannot put SHARDKEEP_PERSISTENT in. Give one of:
//
//   static constexpr auto kFields = std::tuple(Field("x", &Vec::x), Field("y", &Vec::y));
//
//   static Saved ToSaved(const T&);  // Saved is anything that w.Write takes.
//   static T FromSaved(Saved);
//
//   static constexpr const char* kName = "Name";  // Stored with its length; tools show bytes.
//   static void Write(GenericWriter&, const T&);
//   static void Read(GenericReader&, T&);
template <class T>
struct Converter;

// Specialize this as true for an enum whose names the generator cannot list, to promise that its
// numbers will never change. The build otherwise refuses it, since it could not tell if they did.
template <class Enum>
inline constexpr bool kHasFixedNumbers = false;

template <class Class, class Member>
struct Field {
  constexpr Field(const char* saved_name, Member Class::* pointer)
      : name(saved_name), member(pointer) {}

  const char* name;
  Member Class::* member;
};

}  // namespace shardkeep
