// What a file declares: its classes, its Serialize bodies and its enums.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "surroundings.h"

namespace shardkeep::codegen {

// Where generated code must stand to see names as the original does.
struct Place {
  std::vector<std::string> namespaces;  // Each as it is opened: "namespace a::b".
  std::string guard;                    // An #if expression, or empty.
};

enum class MemberKind : std::uint8_t { kPlain, kMutable, kStatic };

struct Class {
  Place place;
  std::string name;  // Within its namespace: "Outer::Inner".
  std::size_t name_token = 0;
  bool is_template = false;
  std::vector<std::string> bases;
  std::vector<std::string> plain_bases;  // Those that no macro or #if can make into something else.
  Span body;
  std::map<std::string_view, MemberKind> members;

  std::optional<std::size_t> macro;  // The token SHARDKEEP_PERSISTENT.
  std::vector<std::string> saved_names;
  std::optional<std::size_t> serialize;
  bool serialize_is_pure = false;
  std::optional<std::size_t> upgrade;
  std::optional<std::size_t> after_load;
  bool after_load_is_const = false;
};

struct SerializeDefinition {
  Place place;
  std::string class_name;
  const Class* owner = nullptr;  // Null if the class is in another file.
  std::size_t name_token = 0;
  std::string_view writer;  // The parameter's name; may be empty.
  Span body;
};

struct Enum {
  std::string guard;
  std::string qualified_name;  // From the global namespace.
  std::string_view name;
  std::vector<std::string_view> enumerators;
};

// What a file adds to its namespaces, and so what could clash with another file's.
struct OuterNames {
  // Each from the global namespace. For an alias, which may be declared twice, the value is its
  // declaration; otherwise it is empty.
  std::map<std::string, std::string> declared;
  std::set<std::string> using_directives;
};

struct Declarations {
  OuterNames outer_names;
  std::deque<Class> classes;
  std::vector<SerializeDefinition> definitions;
  std::vector<Enum> enums;
};

inline constexpr std::string_view kMacro = "SHARDKEEP_PERSISTENT";

// Throws Refusal.
Declarations ScanDeclarations(const Source& source, Surroundings& surroundings);

// What is wrong with the classes, as far as one file can show.
std::vector<Refusal> CheckClasses(const Source& source, const Declarations& declarations);

// The contents of `span`, if it is one string literal that can be a saved name.
std::optional<std::string> SavedName(const Source& source, Span span);

// "Inner" of "Outer::Inner".
std::string_view LastName(std::string_view qualified);

}  // namespace shardkeep::codegen
