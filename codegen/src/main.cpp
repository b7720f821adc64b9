#include "program.h"

int main(int argc, char** argv) { return shardkeep::codegen::Main(argc, argv); }
