//===- Arithmetic.h - PTX's instructions on registers ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TEST_SIMULATOR_ARITHMETIC_H
#define INDEXEDUPDATE_TEST_SIMULATOR_ARITHMETIC_H

#include "Program.h"

#include <array>

namespace simulator {

using Inputs = std::array<uint64_t, 4>;

/// Returns the result of an instruction that touches nothing but its operands
/// and the carry flag.
uint64_t evaluate(const Instruction &instruction, Inputs inputs, bool &carry);

/// Returns what `atom` or `red` leaves in memory.
uint64_t combine(const Instruction &instruction, uint64_t old, uint64_t operand,
                 uint64_t replacement);

/// Adds products of 16-bit floats to an `f32`. As a tensor core may, it rounds
/// once, towards zero.
uint64_t addProducts(Type type,
                     const std::array<std::pair<uint64_t, uint64_t>, 16> &pairs,
                     uint64_t sum);

/// Keeps the low bits of `type`, and extends them as it is signed or not.
inline uint64_t extend(Type type, uint64_t bits) {
  unsigned spare = 64 - (type.isPair ? 2 * type.width : type.width);
  return type.kind == Type::Signed && !type.isPair
             ? uint64_t(int64_t(bits << spare) >> spare)
             : bits << spare >> spare;
}

} // namespace simulator

#endif // INDEXEDUPDATE_TEST_SIMULATOR_ARITHMETIC_H
