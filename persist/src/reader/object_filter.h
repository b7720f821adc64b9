// The filters that `savedump find` and `admin update` share.
#pragma once

#include <map>
#include <mutex>

#include "base/area.h"
#include "reader/containment.h"
#include "reader/scalar.h"
#include "reader/scan.h"
#include "reader/type_filter.h"

namespace shardkeep::detail {

// This folder knows nothing of containers and maps, so a world says where its objects keep those.
struct FilterTerms {
  std::string_view name;
  std::string_view parent;
  std::string_view x;
  std::string_view y;
  std::string_view map;
  std::string_view imported_class;
  bool (*is_real_map)(std::int64_t);
  bool (*has_imported)(const Layouts&);
  std::string_view (*type_shown)(const Layout&, const Value* imported_class);
};

// As they were typed. An object must pass each one that is not empty.
struct ObjectFilters {
  std::string type{};
  std::string name{};
  std::vector<std::string> where{};
  std::string area{};
  std::optional<std::int64_t> map{};
  std::optional<Serial> owner{};
  bool show_secrets = false;  // Otherwise a secret field counts as missing.
};

// What a filter must know beyond an object's own record: of a snapshot, or of a live world.
class Whereabouts {
 public:
  virtual ~Whereabouts() = default;

  [[nodiscard]] virtual bool IsAlive(ObjectId id) const = 0;
  [[nodiscard]] virtual ObjectId OwnerOf(
      Serial serial) const = 0;  // Its outermost holder, or itself.
  [[nodiscard]] virtual bool IsWithinFilter(
      Serial owner) const = 0;  // As ObjectFilter::TakesPlace.
};

// Once all its fields have been asked for, it is safe on many threads. It points into `layouts`.
class ObjectFilter {
 public:
  // A field, or one of the things that every object has.
  struct Source {
    enum class Kind : std::uint8_t { kSerial, kType, kKind, kOwner, kBytes, kGeneration, kField };
    Kind kind;
    std::size_t path = 0;
  };

  // What one thread has met. It tells a filter that is mistyped from one that nothing passes.
  struct Seen {
    // Of the values that one comparison has been given.
    struct Values {
      bool any_suits = false;
      std::string why_not;
    };

    void Absorb(Seen& other);

    bool has_the_type = false;
    TypeFilter::Names imported{};
    std::vector<Values> compared{};
  };

  // Throws UsageError for one that is mistyped.
  ObjectFilter(const Layouts& layouts, const FilterTerms& terms, const ObjectFilters& filters);

  // Adds a name to those that a scan is to decode.
  Source Need(const std::string& name, bool must_exist = true);

  [[nodiscard]] std::vector<std::string_view> Paths() const {
    return {paths_.begin(), paths_.end()};
  }
  [[nodiscard]] bool Skips(std::uint32_t layout) const {
    return !type_.TakesLayout(layout) && !imported_;
  }

  // For an object that has been decoded with those paths.
  bool Matches(const ScannedObject& object, const Whereabouts& whereabouts, Seen& seen) const;
  [[nodiscard]] Scalar Read(const ScannedObject& object, Source source,
                            const Whereabouts& whereabouts) const;

  // After a scan of all objects. Throws UsageError for a type that there is not, or a comparison
  // that no value of its field could pass.
  void RefuseMistyped(const Seen& seen) const;

  [[nodiscard]] bool TakesPlace(std::int64_t map, std::int64_t x, std::int64_t y) const;
  [[nodiscard]] bool NeedsPlaces() const { return by_place_; }
  [[nodiscard]] bool NeedsOwners() const { return needs_owners_ || by_place_ || filters_.owner; }
  [[nodiscard]] const FilterTerms& Terms() const { return terms_; }

 private:
  bool IsFieldOfAllTypes(const std::string& name);
  void RefuseAmbiguousName(const ScannedObject& object) const;
  [[nodiscard]] const Value* ImportedClassOf(const ScannedObject& object) const;

  const Layouts& layouts_;
  FilterTerms terms_;
  ObjectFilters filters_;
  TypeFilter type_;
  Area area_;
  bool by_place_;
  bool needs_owners_ = false;
  std::vector<std::string> paths_;
  std::vector<std::pair<Comparison, Source>> where_;
  std::optional<Source> imported_;
  std::map<std::uint32_t, std::string> ambiguous_names_;  // By layout.
};

// "object.owner" is what every object has, whatever fields a game may have of that name.
std::string WithoutObjectPrefix(const std::string& name);

// Those of a snapshot. If the filter needs owners, making it takes a scan. If not, links are looked
// up with `is_alive`, on any thread.
class StoredWhereabouts final : public Whereabouts {
 public:
  StoredWhereabouts(const ObjectFilter& filter, const Scanner& scanner,
                    std::function<bool(ObjectId)> is_alive);

  [[nodiscard]] bool IsAlive(ObjectId id) const override {
    return is_alive_ ? is_alive_(id) : tree_.IsAlive(id);
  }
  [[nodiscard]] ObjectId OwnerOf(Serial serial) const override {
    const Serial owner = tree_.OwnerOf(serial);
    return {owner, tree_.nodes.Get(owner).generation};
  }
  [[nodiscard]] bool IsWithinFilter(Serial owner) const override { return in_place_.Get(owner); }

 private:
  std::function<bool(ObjectId)> is_alive_;
  Containment tree_;
  SerialTable<bool> in_place_;
};

}  // namespace shardkeep::detail
