// Which records of a save must not be taken for data.
//
// A record has no checksum, so one that is read by the wrong layout may pass every check by luck.
// Where several records of one version fail, that may be a fork's layout and not damage, so none of
// that version is trusted.
#pragma once

#include "base/serial_set.h"
#include "runuo/saves_folder.h"

namespace shardkeep::runuo {

class Undecodable {
 public:
  // It reads every record.
  explicit Undecodable(const SavesFolder& saves);

  [[nodiscard]] bool Has(Serial serial) const { return serials_.Contains(serial); }
  [[nodiscard]] std::uint64_t Count() const { return serials_.Size(); }

  // A message for each version that has any, which says where decoding went wrong and what to do.
  [[nodiscard]] const std::vector<std::string>& Causes() const { return causes_; }

  // "2417 mobiles and 3 items"
  [[nodiscard]] std::string Summary() const;

 private:
  void Survey(const Table& table, std::string_view noun,
              const std::function<void(const Table::Entry&)>& read);

  detail::SerialSet serials_;  // As Table::SerialOf gives them.
  std::vector<std::string> causes_;
  std::vector<std::string> counts_;
};

}  // namespace shardkeep::runuo
