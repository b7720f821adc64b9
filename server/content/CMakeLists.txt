# A library, so that the benchmark and the tests can use the same classes.
add_library(shardkeep_sample STATIC
  bot.cpp commands.cpp generate_realm.cpp generate_world.cpp items.cpp items.h mobiles.cpp mobiles.h sample_game.cpp)
shardkeep_configure(shardkeep_sample)
target_include_directories(shardkeep_sample INTERFACE .)
target_link_libraries(shardkeep_sample PUBLIC shardkeep::server)
shardkeep_generate(shardkeep_sample STRICT)

shardkeep_add_program(shardkeep_program shardkeep main.cpp)
target_link_libraries(shardkeep_program PRIVATE shardkeep_sample)
shardkeep_generate(shardkeep_program)
