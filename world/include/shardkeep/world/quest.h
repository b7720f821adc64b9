// Quests: a log of questlines, which hold quests, which hold steps. Keep a QuestLog as a member,
// write it with w.Write, and tell it what happens.
#pragma once

#include <shardkeep/world/world_object.h>

namespace shardkeep {

struct QuestEvent {
  // Number a game's own kinds from kCustom up.
  enum Kind : std::uint16_t { kGoldHeld, kKilled, kFetched, kArrived, kCustom = 256 };

  std::uint16_t kind = kCustom;
  std::string_view type_name;  // What was killed or fetched.
  std::int64_t amount = 1;     // How many; for kGoldHeld, the total now.
  MapId map = 0;
  Point3D location;
};

class QuestStep {
  SHARDKEEP_PERSISTENT(QuestStep, "QuestStep");

 public:
  QuestStep() = default;
  QuestStep(const QuestStep&) = delete;
  QuestStep& operator=(const QuestStep&) = delete;
  virtual ~QuestStep() = default;

  virtual void Serialize(GenericWriter& /*w*/) const {}

  // Called only while the step is open and unfinished.
  virtual void Notify(const QuestEvent& event) = 0;

  // From 0 to 1. At 1 the step is finished for good.
  [[nodiscard]] virtual double Progress() const = 0;
  [[nodiscard]] virtual std::string Describe() const = 0;
};

// A step that is finished once a count reaches its goal.
class CountedStep : public QuestStep {
  SHARDKEEP_PERSISTENT(CountedStep, "CountedStep");

 public:
  explicit CountedStep(std::int64_t goal = 1, std::string type_name = "")
      : goal_(goal), type_name_(std::move(type_name)) {}

  void Serialize(GenericWriter& w) const override {
    QuestStep::Serialize(w);
    w.Write(goal_);
    w.Write(count_);
    w.Write(type_name_);
  }

  [[nodiscard]] double Progress() const override;

 protected:
  void SetCount(std::int64_t count) { count_ = count; }

  // Counts `event` if it is of that kind, and about this step's type; an empty type takes any.
  void Count(const QuestEvent& event, QuestEvent::Kind kind);
  [[nodiscard]] std::string DescribeAs(std::string_view verb) const;

 private:
  std::int64_t goal_;
  std::int64_t count_ = 0;
  std::string type_name_;
};

class HaveGoldStep final : public CountedStep {
  SHARDKEEP_PERSISTENT(HaveGoldStep, "HaveGoldStep");

 public:
  explicit HaveGoldStep(std::int64_t goal = 1) : CountedStep(goal, "gold") {}
  void Notify(const QuestEvent& event) override {
    if (event.kind == QuestEvent::kGoldHeld) SetCount(event.amount);
  }
  [[nodiscard]] std::string Describe() const override { return DescribeAs("have"); }
};

class KillStep final : public CountedStep {
  SHARDKEEP_PERSISTENT(KillStep, "KillStep");

 public:
  using CountedStep::CountedStep;
  void Notify(const QuestEvent& event) override { Count(event, QuestEvent::kKilled); }
  [[nodiscard]] std::string Describe() const override { return DescribeAs("kill"); }
};

class FetchStep final : public CountedStep {
  SHARDKEEP_PERSISTENT(FetchStep, "FetchStep");

 public:
  using CountedStep::CountedStep;
  void Notify(const QuestEvent& event) override { Count(event, QuestEvent::kFetched); }
  [[nodiscard]] std::string Describe() const override { return DescribeAs("fetch"); }
};

class VisitStep final : public QuestStep {
  SHARDKEEP_PERSISTENT(VisitStep, "VisitStep");

 public:
  VisitStep() = default;
  VisitStep(MapId map, Point3D place, std::int32_t range)
      : map_(map), place_(place), range_(range) {}

  void Serialize(GenericWriter& w) const override {
    QuestStep::Serialize(w);
    w.Write(map_);
    w.Write(place_);
    w.Write(range_);
    w.Write(visited_);
  }

  void Notify(const QuestEvent& event) override;
  [[nodiscard]] double Progress() const override { return visited_ ? 1 : 0; }
  [[nodiscard]] std::string Describe() const override;

 private:
  MapId map_ = 0;
  Point3D place_;
  std::int32_t range_ = 0;
  bool visited_ = false;
};

// A step whose class this build lacks counts as unfinished, and is kept.
class Quest {
  SHARDKEEP_PERSISTENT(Quest, "Quest");

 public:
  explicit Quest(std::string title = "") : title_(std::move(title)) {}
  Quest(const Quest&) = delete;
  Quest& operator=(const Quest&) = delete;
  virtual ~Quest() = default;

  virtual void Serialize(GenericWriter& w) const {
    w.Write(title_);
    w.Write(steps_);
  }

  void Add(Owned<QuestStep> step) { steps_.push_back(std::move(step)); }
  void Notify(const QuestEvent& event);

  [[nodiscard]] const std::string& Title() const { return title_; }
  [[nodiscard]] const std::vector<Owned<QuestStep>>& Steps() const { return steps_; }
  [[nodiscard]] double Progress() const;

 protected:
  // Whether a step hears of events, given whether all before it are finished.
  [[nodiscard]] virtual bool IsOpen(bool earlier_steps_finished) const = 0;

 private:
  std::string title_;
  std::vector<Owned<QuestStep>> steps_;
};

class LinearQuest final : public Quest {
  SHARDKEEP_PERSISTENT(LinearQuest, "LinearQuest");

 public:
  using Quest::Quest;

 private:
  [[nodiscard]] bool IsOpen(bool earlier_steps_finished) const override {
    return earlier_steps_finished;
  }
};

class AnyOrderQuest final : public Quest {
  SHARDKEEP_PERSISTENT(AnyOrderQuest, "AnyOrderQuest");

 public:
  using Quest::Quest;

 private:
  [[nodiscard]] bool IsOpen(bool /*earlier_steps_finished*/) const override { return true; }
};

// Quests to be done one after another.
struct Questline {
  SHARDKEEP_PERSISTENT(Questline, "Questline");

  void Serialize(GenericWriter& w) const {
    w.Write(title);
    w.Write(quests);
  }

  // The mean over its quests, rounded down: 100 only when all are finished.
  [[nodiscard]] int Percent() const;

  std::string title;
  std::vector<Owned<Quest>> quests;
};

struct QuestLog {
  SHARDKEEP_PERSISTENT(QuestLog, "QuestLog");

  void Serialize(GenericWriter& w) const { w.Write(questlines); }

  // Tells each questline's first unfinished quest. Returns the titles of those that this finished.
  std::vector<std::string> Notify(const QuestEvent& event);

  // The mean over all quests, rounded down.
  [[nodiscard]] int Percent() const;

  std::vector<Questline> questlines;
};

}  // namespace shardkeep
