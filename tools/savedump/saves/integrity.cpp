#include "saves/integrity.h"

#include <deque>

#include "base/concat.h"
#include "base/serial_set.h"
#include "reader/containment.h"
#include "store/base_writer.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

struct Listing {
  ObjectId parent;
  ObjectId child;
};

// Only the engine's own links mean containment: a game may call any field "parent".
struct LinkFields {
  explicit LinkFields(const detail::Layout& layout) {
    for (const detail::LayerPtr& layer : layout.layers) {
      if (layer->name == saved::kParent.layer)
        parent = FindField(layer->fields, saved::kParent.name);
      if (layer->name == saved::kChildren.layer)
        children = FindField(layer->fields, saved::kChildren.name);
    }
  }

  const detail::Step* parent = nullptr;
  const detail::Step* children = nullptr;
};

struct Links {
  std::deque<Listing> listings;
  std::deque<ObjectId> others;  // Neither a child nor the parent.
  std::array<std::uint64_t, kEntityKinds> counts{};
  std::uint64_t references = 0;
};

}  // namespace

Integrity::Integrity(const Save& save) {
  detail::Containment tree;
  std::vector<LinkFields> links_of;
  for (const detail::LayoutPtr& layout : save.Layouts()) links_of.emplace_back(*layout);
  const auto visit = [&](const Object& object, Links& links) {
    const ObjectId id = object.record.id;
    const EntityKind kind = KindOf(id.serial);
    ObjectId parent;
    ++links.counts.at(static_cast<std::size_t>(kind));
    links.references += object.references.size();
    for (const auto& [field, target] : object.references) {
      if (field == links_of[object.layout_number].parent) {
        parent = target;
      } else if (field == links_of[object.layout_number].children) {
        links.listings.push_back({id, target});
      } else {
        links.others.push_back(target);
      }
    }
    // A parcel's root has left its holder behind.
    tree.Add(id, save.parcel && id == save.parcel->objects.front().id ? ObjectId() : parent);
  };
  const auto report = [&](const auto&... words) {
    if (++problem_count <= kMostListed) problems.push_back(Concat(words...));
  };
  // What does not decode has no links to check, and nor has what a damaged index has lost. Their
  // cause is reported once, elsewhere.
  const auto is_unknown = [&](ObjectId id) {
    if (!save.runuo) return false;
    return tree.IsAlive(id) ? save.runuo->undecodable->Has(id.serial) : !save.runuo->damage.empty();
  };
  std::array<std::uint64_t, kEntityKinds> counts{};
  detail::SerialSet listed;
  for (const Links& links : ScannerOf(save).Scan<Links>({}, visit, true)) {
    references += links.references;
    for (const ObjectId target : links.others)
      references_to_deleted += tree.IsAlive(target) ? 0U : 1U;
    for (std::size_t kind = 0; kind < kEntityKinds; ++kind)
      counts.at(kind) += links.counts.at(kind);
    auto ahead = links.listings.begin() + std::min<std::ptrdiff_t>(32, std::ssize(links.listings));
    for (const auto& [parent, child] : links.listings) {
      if (ahead != links.listings.end()) tree.nodes.Prefetch(ahead++->child.serial);
      if (is_unknown(child)) continue;
      const detail::Containment::Node node = tree.nodes.Get(child.serial);
      if (node.generation != child.generation) {
        ++references_to_deleted;
        report(parent.serial, " lists the child ", child.serial, ", which does not exist");
      } else if (node.parent != parent) {
        report(parent.serial, " lists the child ", child.serial, ", whose parent is ",
               node.parent.serial == Serial{} ? "null" : ToString(node.parent.serial));
      } else if (!listed.Insert(child.serial)) {
        report(parent.serial, " lists the child ", child.serial, " twice");
      }
    }
  }
  detail::CheckCounts(save.view.Info(), counts);
  tree.nodes.ForEach([&](Serial serial, const detail::Containment::Node& node) {
    if (node.parent.serial == Serial{} || listed.Contains(serial) || is_unknown(node.parent))
      return;
    references_to_deleted += tree.IsAlive(node.parent) ? 0U : 1U;
    tree.IsAlive(node.parent)
        ? report(serial, " has the parent ", node.parent.serial, ", which does not list it")
        : report(serial, " is an orphan: its parent ", node.parent.serial, " does not exist");
  });
  for (const Serial serial : tree.FindOwners())
    report(serial, " is inside itself: a containment cycle");
  if (save.kind == SaveKind::kValue) {  // What it links to is in some world, not in the file.
    problems.clear();
    problem_count = references_to_deleted = 0;
  }
  std::sort(problems.begin(), problems.end());
}

}  // namespace shardkeep::savedump
