#include "sample_game.h"

int main(int argc, char** argv) { return shardkeep::Main(argc, argv, sample::MakeGame()); }
