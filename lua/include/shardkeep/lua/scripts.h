// Lua scripts whose state is in the world. See docs/scripts.md.
#pragma once

#include <shardkeep/host/host.h>
#include <shardkeep/persist/detail/prop_as.h>

struct lua_State;

namespace shardkeep {

namespace detail {

class ScriptEngine;
using ScriptFunction = std::function<Prop(std::span<const Prop>)>;

template <class T>
void RequireClassOf(const T& /*argument*/) {}
template <class T>
void RequireClassOf(const Ref<T>& link) {
  if constexpr (std::is_same_v<T, Entity>) {
    if (!link) ThrowNotOfClass(link, "");
  } else {
    if (!link) ThrowNotOfClass(link.template As<Entity>(), Access::Type<T>().name);
  }
}
template <class T>
void RequireClassOf(const std::vector<T>& elements);
template <class T>
void RequireClassOf(const std::optional<T>& argument) {
  if (argument) RequireClassOf(*argument);
}
template <class T>
void RequireClassOf(const std::vector<T>& elements) {
  for (const T& element : elements) RequireClassOf(element);
}

[[noreturn]] void ThrowAboutArgument(std::size_t position, const Error& error);

template <class T>
T ArgumentAs(std::span<const Prop> arguments, std::size_t position) {
  static_assert(IsMadeOfProp<T>,
                "a script can pass a bool, a number, a string, a Ref, a Point3D or a Prop, or an "
                "optional or a vector of those");
  try {
    T argument = position < arguments.size() ? PropAs<T>::From(arguments[position])
                                             : PropAs<T>::From(Prop());
    RequireClassOf(argument);
    return argument;
  } catch (const Error& error) {
    ThrowAboutArgument(position, error);
  }
}

template <class T>
Prop ResultAsProp(const T& result) {
  return result;
}
inline Prop ResultAsProp(Point3D point) {
  return Prop::Map({{"x", point.x}, {"y", point.y}, {"z", point.z}});
}
template <class T>
Prop ResultAsProp(const std::optional<T>& result) {
  return result ? ResultAsProp(*result) : Prop();
}
template <class T>
Prop ResultAsProp(const std::vector<T>& results) {
  std::vector<Prop> elements;
  elements.reserve(results.size());
  for (const T& result : results) elements.push_back(ResultAsProp(result));
  return Prop::List(std::move(elements));
}

template <class Result, class... Parameters>
ScriptFunction ForScripts(std::function<Result(Parameters...)> function) {
  return [function = std::move(function)](std::span<const Prop> arguments) -> Prop {
    if (arguments.size() > sizeof...(Parameters))
      ThrowAboutArgument(sizeof...(Parameters), Error("the function takes no more"));
    auto values = [&]<std::size_t... Positions>(std::index_sequence<Positions...> /*positions*/) {
      return std::tuple<std::remove_cvref_t<Parameters>...>{
          ArgumentAs<std::remove_cvref_t<Parameters>>(arguments, Positions)...};
    }(std::index_sequence_for<Parameters...>());
    if constexpr (std::is_void_v<Result>) {
      std::apply(function, values);
      return {};
    } else {
      return ResultAsProp(std::apply(function, values));
    }
  };
}

}  // namespace detail

// Any of these may be left empty. The stock server fills them in.
struct ScriptOptions {
  // The game's own, if it has one. It must outlive the Scripts. Scripts see none of its globals
  // but those that are shared, and leave it as it is.
  lua_State* state = nullptr;

  // For shard.tell. It is called once the script's transaction has committed.
  std::function<void(Ref<Mobile>, const std::string& text)> tell{};
  std::function<std::vector<Ref<Mobile>>()> online{};  // For shard.online.
};

struct ScriptReply {
  std::string text;
  std::vector<std::string> lines;
};

// A world's scripts. Give it to HostOptions::scripts, and it loads what the config names. It is the
// game thread's. The world must outlive it, and it must outlive the Host.
//
// Each call of a script is a transaction. One that fails is undone, and throws: CommandError for
// shard.refuse, and otherwise an Error that names the file and the line.
class Scripts final : public detail::ScriptRunner {
 public:
  explicit Scripts(World& world, ScriptOptions options = {});
  ~Scripts() override;

  // --- What scripts may use. These count from the next load on. ---

  // Scripts call it as game.NAME(...). Its parameters and its result are bools, numbers, strings,
  // Refs, Point3Ds or Props, or optionals or vectors of those.
  template <class Function>
  void AddFunction(const std::string& name, Function function) {
    Add(name, detail::ForScripts(std::function(std::move(function))));
  }

  // For shard.on(NAME, ...). There are "login" and "logout" already.
  void AddEvent(const std::string& name);

  // Lets scripts see that global of the game's own lua_State. It is not sandboxed.
  void ShareGlobal(const std::string& name);

  // Scripts can then define no command of that name, and make no section at or below that path.
  void ReserveCommand(const std::string& name);
  void ReserveSections(const std::string& path);

  // --- Running them ---

  // For a game with no Host. Runs the .lua files there, and then their "start" hooks. If that
  // throws, the old scripts stay.
  void Load(const std::string& directory, const ScriptLimits& limits = {});

  // Each with its usage.
  [[nodiscard]] const std::map<std::string, std::string, std::less<>>& Commands() const;

  // Throws CommandError if there is no such command, or the arguments do not fit its usage.
  ScriptReply RunCommand(std::string_view name, Ref<Mobile> character,
                         std::span<const std::string_view> arguments = {});

  // Runs all hooks of that event, as one transaction. Its actor is the first argument, if that is
  // an object.
  void Fire(std::string_view event, std::initializer_list<Prop> arguments = {});

 private:
  void Add(const std::string& name, detail::ScriptFunction function);

  std::string LoadForHost(const Setting& setting) override;
  void ForgetHost() override;
  [[nodiscard]] std::vector<GameAdminCommand> AdminCommands() override;
  std::string RunOnce(const std::string& name, const std::string& source) override;

  std::unique_ptr<detail::ScriptEngine> engine_;
};

}  // namespace shardkeep
