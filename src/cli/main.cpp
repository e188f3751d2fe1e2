#include "cli/run.h"

int main(int argc, char** argv) { return firkin::cli::run({argv, argv + argc}, nullptr); }
