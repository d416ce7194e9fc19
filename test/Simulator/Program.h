//===- Program.h - PTX, parsed --------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TEST_SIMULATOR_PROGRAM_H
#define INDEXEDUPDATE_TEST_SIMULATOR_PROGRAM_H

#include "Memory.h"

#include <memory>

namespace simulator {

struct Type {
  enum Kind : uint8_t { Bits, Unsigned, Signed, Float, BFloat, Predicate };

  Kind kind = Bits;
  unsigned width = 0;
  /// Whether a register holds two, as in `f16x2`.
  bool isPair = false;

  bool isFloat() const { return kind == Float || kind == BFloat; }
  unsigned getBytes() const { return (isPair ? 2 : 1) * width / 8; }
};

struct Operand {
  enum Kind : uint8_t { Register, Immediate, List };

  Kind kind = Immediate;
  /// A register's number, or the bits. Symbols and labels are immediates.
  uint64_t value = 0;
  /// In `[base+offset]`.
  int64_t offset = 0;
  bool isNegated = false;
  /// For `{a, b}` and `a|b`.
  std::vector<Operand> items;
};

// clang-format off
#define SIMULATOR_OPCODES(X)                                                   \
  X(abs) X(add) X(addc) X(and) X(atom) X(bar) X(barrier) X(bfe) X(bfi) X(bra)  \
  X(brev) X(clz) X(copysign) X(cos) X(cvt) X(cvta) X(div) X(ex2) X(exit)       \
  X(fma) X(ld) X(lg2) X(mad) X(madc) X(max) X(min) X(mma) X(mov) X(mul) X(neg) \
  X(not) X(or) X(popc) X(prmt) X(rcp) X(red) X(rem) X(ret) X(rsqrt) X(selp)    \
  X(setp) X(shf) X(shfl) X(shl) X(shr) X(sin) X(sqrt) X(st) X(sub) X(subc)     \
  X(tanh) X(trap) X(vote) X(xor)

#define SIMULATOR_MODIFIERS(X)                                                 \
  X(NaN) X(add) X(and) X(approx) X(ballot) X(bfly) X(cas) X(cc) X(clamp)       \
  X(const) X(cta) X(eq) X(equ) X(ftz) X(full) X(ge) X(geu) X(global) X(gpu)    \
  X(gt) X(gtu) X(hi) X(l) X(le) X(leu) X(lo) X(local) X(lt) X(ltu) X(max)      \
  X(min) X(nan) X(nc) X(ne) X(neu) X(noftz) X(num) X(or) X(param) X(r)         \
  X(relaxed) X(rm) X(rmi) X(rn) X(rni) X(rp) X(rpi) X(rz) X(rzi) X(sat)        \
  X(shared) X(sync) X(to) X(uni) X(v2) X(v4) X(wide) X(wrap) X(xor)            \
  X(aligned) X(col) X(m16n8k16) X(row)
// clang-format on

// The names are PTX's, behind a letter that keeps them from being keywords.
// NOLINTBEGIN(readability-identifier-naming)
#define SIMULATOR_ENUMERATOR(name) k_##name,
enum class Opcode : uint8_t { SIMULATOR_OPCODES(SIMULATOR_ENUMERATOR) };
enum class Modifier : uint8_t { SIMULATOR_MODIFIERS(SIMULATOR_ENUMERATOR) };
#undef SIMULATOR_ENUMERATOR
// NOLINTEND(readability-identifier-naming)

struct Instruction {
  bool has(Modifier modifier) const { return (modifiers >> int(modifier)) & 1; }

  Opcode opcode;
  uint64_t modifiers = 0;
  /// The result's type comes first.
  std::vector<Type> types;
  std::vector<Operand> operands;
  /// The predicate; the immediate 1 if there is none.
  Operand guard;
  std::string text;
};

/// The first registers of every thread.
enum SpecialRegister : uint8_t {
  ThreadId,
  BlockId,
  BlockSize,
  GridSize,
  NumSpecialRegisters
};

struct Kernel : std::enable_shared_from_this<Kernel> {
  std::string name;
  int device = 0;
  std::vector<Instruction> code;
  /// Each parameter's size. They lie 8 bytes apart.
  std::vector<size_t> parameters;
  size_t numRegisters = NumSpecialRegisters;
  size_t sharedBytes = 0, localBytes = 0;
  unsigned maxThreads = 1024;
};

struct Module {
  /// Throws on anything that the simulator does not know.
  Module(const std::string &ptx, Memory &memory);

  unsigned chip = 0;
  /// 78 for PTX 7.8.
  int version = 0;
  std::map<std::string, std::shared_ptr<Kernel>> kernels;
  /// The addresses of its variables in global memory.
  std::vector<uint64_t> variables;
};

} // namespace simulator

#endif // INDEXEDUPDATE_TEST_SIMULATOR_PROGRAM_H
