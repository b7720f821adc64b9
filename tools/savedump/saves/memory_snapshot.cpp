#include "saves/memory_snapshot.h"

namespace shardkeep::savedump {
namespace {

class MemoryFile final : public File {
 public:
  [[nodiscard]] std::uint64_t Size() const override { return bytes_.size(); }

  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    return offset >= bytes_.size()
               ? 0
               : bytes_.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
  }
  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    bytes_.replace(offset, bytes.size(), detail::AsText(bytes));
  }
  void Truncate(std::uint64_t size) override { bytes_.resize(size); }
  void Sync() override {}

 private:
  std::string bytes_;
};

}  // namespace

detail::SnapshotView MakeMemorySnapshot(
    const std::string& name, WallTime time,
    const std::function<void(detail::LayoutTable&, detail::FrameWriter&, detail::SnapshotInfo&)>&
        fill) {
  auto bytes = std::make_unique<MemoryFile>();
  detail::FileHeader header;
  header.first = SnapshotNumber{1};
  detail::LayoutTable layouts;
  detail::SnapshotInfo info;
  info.time = time;
  info.generation = 1;
  detail::FrameWriter frame(*bytes, header, 0, header.first, layouts, 0);
  fill(layouts, frame, info);
  frame.Finish(info);
  const auto file = std::make_shared<const detail::StoreFile>(std::move(bytes), name);
  return detail::SnapshotView::Assemble(
      {},
      detail::ScanFile(file, detail::DescribeFile(file), detail::ScanDepth::kHeaders).frames.at(0),
      {});
}

}  // namespace shardkeep::savedump
