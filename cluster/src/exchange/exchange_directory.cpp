#include "base/at_scope_exit.h"
#include "base/envelope.h"
#include "base/whole_file.h"
#include "exchange/exchange_store.h"

namespace shardkeep::detail {
namespace {

class ExchangeDirectory final : public ExchangeStore {
 public:
  ExchangeDirectory(FileSystem& files, std::string path) : files_(files), path_(std::move(path)) {}

  // It never looks before it leaps, since NFS may answer "absent" from its cache.
  bool Create(const std::string& name, std::string_view bytes) override {
    return Store(name, bytes, [&](const std::string& draft, const std::string& path) {
      return files_.RenameUnlessTaken(draft, path);
    });
  }

  void Replace(const std::string& name, std::string_view bytes) override {
    Store(name, bytes, [&](const std::string& draft, const std::string& path) {
      files_.Rename(draft, path);
      return true;
    });
  }

  // Its writer may have been killed before the sync, and the caller is about to rely on it.
  std::optional<std::string> Get(const std::string& name) override {
    if (!Has(name)) return std::nullopt;
    const std::string path = PathIn(path_, name);
    files_.SyncDirectory(path.substr(0, path.rfind('/')));
    return ReadWholeFile(files_, path, kMostBytes);
  }

  void Remove(const std::string& name) override {
    if (Has(name)) files_.Remove(PathIn(path_, name));
  }

  std::vector<std::string> List(const std::string& folder) override {
    if (!Has(folder)) return {};
    std::vector<std::string> names = files_.List(PathIn(path_, folder));
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    return names;
  }

 private:
  // `rename` returns whether it did, and so does this.
  bool Store(const std::string& name, std::string_view bytes,
             const std::function<bool(const std::string&, const std::string&)>& rename) {
    const std::string folder = MakeFolderOf(name);
    const std::string draft = PathIn(folder, Concat(".draft-", RandomToken()));
    bool is_stored = false;
    const AtScopeExit tidy([&] {
      if (!is_stored) IfPossible([&] { files_.Remove(draft); });
    });
    WriteDraft(files_, draft, AsBytes(bytes));
    is_stored = rename(draft, PathIn(path_, name));
    files_.SyncDirectory(folder);
    return is_stored;
  }

  bool Has(const std::string& name) {
    if (files_.Probe(PathIn(path_, name)) != FileSystem::Entry::kAbsent) return true;
    RequireRoot();
    return false;
  }

  void RequireRoot() { RequireMountedDirectory<UnavailableError>(files_, path_); }

  std::string MakeFolderOf(const std::string& name) {
    RequireRoot();
    std::string folder = path_;
    for (const std::string_view part :
         Split(std::string_view(name).substr(0, name.rfind('/')), "/")) {
      files_.MakeDirectory(PathIn(folder, part));
      files_.SyncDirectory(folder);
      folder = PathIn(folder, part);
    }
    return folder;
  }

  FileSystem& files_;
  std::string path_;
};

}  // namespace

std::unique_ptr<ExchangeStore> ExchangeStore::InDirectory(FileSystem& files, std::string path) {
  return std::make_unique<ExchangeDirectory>(files, std::move(path));
}

}  // namespace shardkeep::detail
