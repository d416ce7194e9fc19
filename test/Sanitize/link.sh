#!/bin/sh
# Links for iu-compile, and leaves the sanitizers' symbols to the executable.
exec clang "$@" -Wl,-z,undefs
