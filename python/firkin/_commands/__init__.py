"""The parts of the executable's commands that need Python. src/cli/python.cpp runs them."""
