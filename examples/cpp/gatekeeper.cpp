// Accepts an uploaded model only if it is intact, small and loads with no trust. Needs no Python.

#include <firkin/error.h>
#include <firkin/inspect.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: gatekeeper MODEL\n";
    return 2;
  }
  try {
    firkin::ReadOptions options;
    options.limits.max_bytes = 1 << 30;
    firkin::audit(firkin::File(firkin::Source::open(argv[1]), options)).require_trusted();
    std::cout << "accepted\n";
    return 0;
  } catch (const std::exception& error) {
    std::cout << "refused: " << error.what() << '\n';
    return 1;
  }
}
