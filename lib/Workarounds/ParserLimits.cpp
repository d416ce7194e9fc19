//===- ParserLimits.cpp - Text that MLIR's parser cannot survive ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/ParserLimits.h"

#include "IR/Limits.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace mlir;
using namespace mlir::iu;

/// MLIR's parser takes time quadratic in the rank of a type. `iu-verify-limits`
/// enforces `kMaxRank` itself, which IR from later stages may exceed.
static constexpr size_t kMaxParsedRank = 8 * kMaxRank;

/// Drops the rest of a string, whose opening quote has been dropped.
static StringRef dropString(StringRef text) {
  while (!text.empty() && !text.consume_front("\""))
    text = text.substr(text.front() == '\\' ? 2 : 1);
  return text;
}

/// Drops what MLIR's lexer skips between tokens: comments, space and NULs.
static StringRef dropSpace(StringRef text) {
  while (true) {
    text = text.drop_while([](char c) { return llvm::isSpace(c) || !c; });
    if (!text.starts_with("//"))
      return text;
    text = text.substr(text.find_first_of("\r\n"));
  }
}

/// Returns `n` if `text` starts with `%x#n`, or with a `%x:n` that is no slice,
/// and otherwise zero. MLIR's parser itself refuses a number that overflows.
static uint64_t getResultNumber(StringRef text, bool isInSubscript) {
  if (!text.consume_front("%"))
    return 0;
  text = dropSpace(text.drop_while([](char c) {
    return llvm::isAlnum(c) || StringRef("$._-").contains(c);
  }));
  if (!isInSubscript && text.consume_front(":"))
    text = dropSpace(text);
  else if (!text.consume_front("#"))
    return 0;
  unsigned radix = text.consume_front("0x") ? 16 : 10;
  uint64_t number = 0;
  return text.consumeInteger(radix, number) ? 0 : number;
}

/// Adds `c` to the brackets that are `open`, or takes away the one it closes.
static void trackBracket(char c, SmallString<64> &open) {
  if (StringRef("([{<").contains(c))
    return open.push_back(c);
  bool closes = c == '>' && open.ends_with("<");
  if (StringRef(")]}").contains(c)) {
    // A comparison, as in an integer set, has left a `<` open.
    open.truncate(open.str().rtrim('<').size());
    closes = !open.empty();
  }
  if (closes)
    open.pop_back();
}

LogicalResult iu::verifyTextLimits(llvm::MemoryBufferRef source,
                                   raw_ostream &os) {
  if (isBytecode(source))
    return success();
  StringRef rest = source.getBuffer();
  // The line is not shown, since it is likely to be very long.
  auto refuse = [&](const Twine &message) {
    StringRef before = source.getBuffer().drop_back(rest.size());
    os << source.getBufferIdentifier() << ':' << before.count('\n') + 1 << ':'
       << before.size() - before.rfind('\n') << ": error: " << message << '\n';
    return failure();
  };

  SmallString<64> open;
  for (rest = dropSpace(rest); !rest.empty(); rest = dropSpace(rest)) {
    if (rest.consume_front("\"")) {
      rest = dropString(rest);
      continue;
    }
    if (rest.consume_front("->"))
      continue;

    trackBracket(rest.front(), open);
    if (open.size() > kMaxBracketDepth)
      return refuse("expected brackets nested at most " +
                    Twine(kMaxBracketDepth) + " deep");
    if (rest.starts_with("<"))
      if (size_t rank = rest.slice(1, rest.find_first_not_of("0123456789?x", 1))
                            .count('x');
          rank > kMaxParsedRank)
        return refuse("expected a rank of at most " + Twine(kMaxRank) +
                      ", but found " + Twine(rank));
    if (uint64_t number = getResultNumber(rest, open.ends_with("["));
        number > kMaxResultNumber)
      return refuse("expected a result number or count of at most " +
                    Twine(kMaxResultNumber) + ", but found " + Twine(number));
    rest = rest.drop_front();
  }
  return success();
}
