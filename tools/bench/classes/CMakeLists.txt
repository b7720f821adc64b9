# A hundred headers of ten classes each. They take minutes to compile, so they are built on request.
set(bases Fixture Fixture Fixture Resource Resource Gear Gear Weapon Chest Creature)
set(bodies plain plain charged plain crafted plain charged plain)

set(plain_body "")
set(charged_body [[
  void Serialize(GenericWriter& w) const override {
    @base@::Serialize(w);
    w.Write(charges_);
    w.Write(is_lit_);
  }

 private:
  void OnCreated() override {
    @base@::OnCreated();
    if (OneIn(3)) charges_ = Below(charges_);
    is_lit_ = OneIn(4);
  }

  int charges_ = 50;
  bool is_lit_ = false;
]])
set(crafted_body [[
  void Serialize(GenericWriter& w) const override {
    @base@::Serialize(w);
    const int version = w.Version(1);
    w.Write(inscription_);
    w.Write(crafter_);
    if (version >= 1) w.Write(made_);
  }

 private:
  void OnCreated() override {
    @base@::OnCreated();
    if (OneIn(10)) inscription_ = "made for the fair of " + std::to_string(Below(400));
    made_ = shardkeep::WorldTime(std::chrono::seconds(Below(10'000'000)));
  }

  std::string inscription_;
  shardkeep::Ref<shardkeep::Mobile> crafter_;
  shardkeep::WorldTime made_;
]])

set(headers "")
foreach(file RANGE 99)
  set(text "#pragma once\n\n#include \"classes/bases.h\"\n\nnamespace lifelike {\n")
  foreach(place RANGE 9)
    list(GET bases ${place} base)
    math(EXPR number "${file} * 10 + ${place}")
    math(EXPR body "(${file} + ${place} * 3) % 8")
    list(GET bodies ${body} body)
    set(look SetGraphic)
    if(base STREQUAL Creature)
      set(look SetBody)
    endif()
    string(CONFIGURE "
class Kind${number} : public ${base} {
  SHARDKEEP_PERSISTENT(Kind${number}, \"Kind${number}\");

 public:
  Kind${number}() { ${look}(${number} * 7919 % 16'000); }
${${body}_body}};
" class @ONLY)
    string(APPEND text "${class}")
  endforeach()
  file(CONFIGURE OUTPUT kinds_${file}.h CONTENT "${text}\n}  // namespace lifelike\n" @ONLY)
  list(APPEND headers "${CMAKE_CURRENT_BINARY_DIR}/kinds_${file}.h")
endforeach()

shardkeep_add_program(bench_classes shardkeep-bench-classes bases.h main.cpp ${headers})
set_target_properties(bench_classes PROPERTIES EXCLUDE_FROM_ALL ON)
shardkeep_use_internals(bench_classes)
target_link_libraries(bench_classes PRIVATE bench_parts)
shardkeep_generate(bench_classes NO_CHECK)
