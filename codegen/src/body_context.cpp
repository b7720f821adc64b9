#include "body_context.h"

#include <algorithm>

namespace shardkeep::codegen {
namespace {

bool LooksLikeMember(std::string_view name) {
  return name.ends_with('_') || name.starts_with("m_");
}

std::string StandIn(const std::string& owner, const std::string& member) {
  return "SHARDKEEP_DETAIL_MEMBER(" + owner + ", " + member + ")";
}

std::string SavedPart(std::string_view name) {
  if (name.size() > 2 && name.starts_with("m_")) return std::string(name.substr(2));
  return std::string(name.size() > 1 && name.ends_with('_') ? name.substr(0, name.size() - 1)
                                                            : name);
}

}  // namespace

bool Condition::Contains(Kind wanted) const {
  return kind == wanted || std::any_of(operands.begin(), operands.end(),
                                       [&](const Condition& c) { return c.Contains(wanted); });
}

const BodyContext::Local* BodyContext::FindLocal(std::string_view name) const {
  const auto found = std::find_if(locals.rbegin(), locals.rend(),
                                  [&](const Local& local) { return local.name == name; });
  return found == locals.rend() ? nullptr : &*found;
}

std::optional<MemberKind> BodyContext::KindOfMember(std::string_view name) const {
  if (definition.owner == nullptr) return std::nullopt;
  const auto found = definition.owner->members.find(name);
  return found == definition.owner->members.end() ? std::nullopt : std::optional(found->second);
}

bool BodyContext::IsWriterCall(std::size_t i, std::string_view methods) const {
  return source[i].IsName() && source[i].Is(definition.writer) && source[i + 1].Is(".") &&
         source[i + 2].IsOneOf(methods);
}

bool BodyContext::IsEverWritten(Span span) const {
  if (source[span.begin].Is("this")) span.begin += 2;
  for (std::size_t i = definition.body.begin; i < definition.body.end; ++i) {
    if (!IsWriterCall(i, " Write WriteUnless WriteSecret Each ")) continue;
    const std::size_t first = i + (source[i + 4].Is("this") ? 6 : 4);
    std::size_t same = 0;
    while (same < span.Size() && source[first + same].Is(source[span.begin + same].text)) ++same;
    if (same == span.Size()) return true;
  }
  return false;
}

bool BodyContext::StartsPath(std::size_t i) const {
  const Token& name = source[i];
  if (name.Is("this"))
    return source[i + 1].Is("->") && source[i + 2].IsName() && !source[i + 3].Is("(");
  if (!name.IsName() || source[i + 1].IsOneOf(" ( :: ") || source[i - 1].IsOneOf(" . -> :: "))
    return false;
  if (const Local* local = FindLocal(name.text)) return local->loop != 0;
  if (const auto kind = KindOfMember(name.text)) return kind != MemberKind::kStatic;
  return LooksLikeMember(name.text) || IsEverWritten({i, i + 1});
}

std::pair<Path, std::size_t> BodyContext::PathAt(std::size_t i, std::size_t end) const {
  const bool through_this = source[i].Is("this");
  if (through_this) i += 2;
  const Local* const local = through_this ? nullptr : FindLocal(source[i].text);
  Path path;
  path.loop = local != nullptr ? local->loop : 0;
  if (local == nullptr) RefuseMutable(i);
  std::string plain(source[i].text);
  if (local == nullptr || !local->is_whole_element) path.name = SavedPart(plain);
  for (++i; i < end;) {
    if (source[i].Is(".") && source[i + 1].IsName() && !source[i + 2].Is("(")) {
      plain += "." + std::string(source[i + 1].text);
      path.name += (path.name.empty() ? "" : ".") + SavedPart(source[i + 1].text);
      i += 2;
    } else if (source[i].Is("[") && source[i + 1].kind == TokenKind::kNumber &&
               source[i + 2].Is("]")) {
      plain += source.Text({i, i + 3});
      path.name += source.Text({i, i + 3});
      i += 3;
    } else {
      break;
    }
  }
  if (path.name.empty()) path.name = "value";
  path.code = local == nullptr ? "this->" + plain : plain;
  path.target = path.code;
  const std::size_t dot = path.code.rfind('.');
  if (dot != std::string::npos && !path.code.ends_with(']')) {
    path.target = StandIn(path.code.substr(0, dot), path.code.substr(dot + 1));
  } else if (local == nullptr && !path.code.ends_with(']') && !KindOfMember(plain)) {
    path.target = StandIn("*this", plain);  // The scanner lists no bit-field among the members.
  }
  path.type = "skd::Plain<decltype(" +
              (local == nullptr ? "std::declval<ShardkeepSelf&>()." + plain : plain) + ")>";
  return {path, i};
}

Path BodyContext::WrittenPath(Span span, std::string_view call) const {
  const Token& first = source[span.begin];
  const std::string text = source.Text(span);
  const std::string cannot =
      "cannot mirror " + Writer() + "." + std::string(call) + "(" + text + "): ";
  RefuseSideEffects(span);
  const std::size_t root =
      span.begin + (first.Is("this") && source[span.begin + 1].Is("->") ? 2 : 0);
  if (first.Is("*") || source.Find({root, span.end}, " -> ") != span.end) {
    Refuse(first,
           cannot + "it follows a Ref or a pointer, and Serialize may read only its own object",
           "Write the Ref, the optional or the Owned itself.");
  }
  if (source.Find(span, " ( { ") != span.end) {
    Refuse(first, cannot + "a call or a cast cannot be inverted while reading",
           "Write the member itself. To save it in another form, specialize shardkeep::Converter "
           "for its type.");
  }
  const Local* const local = root == span.begin ? FindLocal(first.text) : nullptr;
  const bool is_member =
      source[root].IsName() && !source[root].IsOneOf(" true false nullptr this ") &&
      (local != nullptr ? local->loop != 0
                        : KindOfMember(source[root].text) != MemberKind::kStatic);
  if (span.Size() > 0 && is_member) {
    auto [path, end] = PathAt(span.begin, span.end);
    if (end == span.end) return path;
  }
  Refuse(first, cannot + "it is not a member, so there is nowhere to read it into",
         "Write a member, or a member of one. State the version with " + Writer() + ".Version(N).");
}

unsigned BodyContext::TagOf(const Path& path) {
  unsigned& tag = tag_by_path_[{path.loop, path.code}];
  if (tag == 0) tag = NewTag();
  return tag;
}

void BodyContext::RefuseSideEffects(Span span) const {
  for (std::size_t i = span.begin; i < span.end; ++i) {
    const bool designates =
        source[i].Is("=") && source[i - 2].Is(".") && source[i - 3].IsOneOf(" { , ");
    if (source[i].IsOneOf(" = += -= *= /= %= &= |= ^= <<= >>= ++ -- new delete ") && !designates) {
      Refuse(source[i],
             "Serialize cannot have a side effect: it runs on the snapshot thread, and never while "
             "reading",
             "Make the change in game code, through Edit().");
    }
  }
}

void BodyContext::RefuseMutable(std::size_t name) const {
  if (KindOfMember(source[name].text) != MemberKind::kMutable) return;
  Refuse(source[name],
         std::string(source[name].text) +
             " is mutable, so it can change without Edit(), and Serialize must not read it",
         "Remove mutable if it is saved state. If it is a cache, leave it out.");
}

}  // namespace shardkeep::codegen
