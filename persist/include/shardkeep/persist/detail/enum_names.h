// What generated code needs to name an enum's values. Any file may have an enum, so this includes
// next to nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <typeinfo>

namespace shardkeep::detail {

// Sign-extended.
template <class Enum>
constexpr std::uint64_t BitsOfEnum(Enum value) {
  return static_cast<std::uint64_t>(+static_cast<std::underlying_type_t<Enum>>(value));
}

// Links an enum's names into a list that is constant once main starts.
struct EnumRegistrar {
  EnumRegistrar(const std::type_info& enum_type, const char* all_names,
                const std::uint64_t* all_values) noexcept;

  const std::type_info* type;
  const char* names;  // The enum's own, then each enumerator's, separated by spaces.
  const std::uint64_t* values;
  const EnumRegistrar* next;
};

template <std::size_t Size>
struct Literal {
  constexpr Literal(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }
  char text[Size]{};
};

// Generated code instantiates this explicitly, which is the one context that may name a private
// enum from outside its class.
template <Literal Names, auto First, auto... Rest>
struct EnumNames {
  static constexpr std::uint64_t kValues[] = {BitsOfEnum(First), BitsOfEnum(Rest)...};
  static inline const EnumRegistrar kRegistrar{typeid(First), Names.text, kValues};
};

// For an enum with no enumerators, which is only a kind of number.
template <class Enum>
struct EnumWithoutNames {
  static inline const EnumRegistrar kRegistrar{typeid(Enum), "", nullptr};
};

}  // namespace shardkeep::detail
