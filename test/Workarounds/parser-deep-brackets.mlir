// The parser recurses without a limit, and overflows its stack on deeply nested brackets.
// Once this fails, delete `kMaxBracketDepth` from lib/Workarounds/ParserLimits.h.

// RUN: printf 'module attributes {x.deep = ' > %t
// RUN: head -c 1000000 /dev/zero | tr '\0' '[' >> %t
// RUN: not --crash mlir-opt %t
