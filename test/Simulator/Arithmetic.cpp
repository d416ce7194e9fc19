//===- Arithmetic.cpp - PTX's instructions on registers -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An approximate instruction gives the rounded exact result, which is within
// the error that PTX allows.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstring>

using namespace simulator;

using M = Modifier;
using Op = Opcode;
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

[[noreturn]] static void refuse(const Instruction &instruction) {
  throw Fault("the simulator lacks " + instruction.text);
}

template <typename To, typename From>
static To bitCast(From from) {
  To to = {};
  std::memcpy(&to, &from, std::min(sizeof(to), sizeof(from)));
  return to;
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

static double decode(Type type, uint64_t bits) {
  if (type.kind == Type::BFloat)
    return bitCast<float>(uint32_t(bits << 16));
  if (type.width == 16)
    return bitCast<_Float16>(bits);
  return type.width == 32 ? bitCast<float>(bits) : bitCast<double>(bits);
}

/// Rounds in the current mode, but `bf16` always to nearest.
static uint64_t encode(Type type, long double x) {
  if (type.kind == Type::BFloat) {
    int exponent = x == 0 || !std::isfinite(x) ? 0 : std::ilogb(x);
    long double unit = std::ldexp(1.0L, std::max(exponent, -126) - 7);
    return bitCast<uint32_t>(float(std::nearbyint(x / unit) * unit)) >> 16;
  }
  if (type.width == 16)
    return bitCast<uint64_t>(_Float16(x));
  return type.width == 32 ? bitCast<uint64_t>(float(x))
                          : bitCast<uint64_t>(double(x));
}

static uint64_t flush(Type type, uint64_t bits) {
  uint64_t sign = uint64_t(1) << (type.width - 1);
  double least = std::ldexp(1, type.width == 16 ? -14 : -126);
  return type.width < 64 && std::abs(decode(type, bits)) < least ? bits & sign
                                                                 : bits;
}

namespace {
class Rounding {
public:
  explicit Rounding(const Instruction &in) {
    if (in.has(M::k_rz) || in.has(M::k_rzi))
      mode = FE_TOWARDZERO;
    else if (in.has(M::k_rm) || in.has(M::k_rmi))
      mode = FE_DOWNWARD;
    else if (in.has(M::k_rp) || in.has(M::k_rpi))
      mode = FE_UPWARD;
    if (mode != FE_TONEAREST)
      std::fesetround(mode);
  }
  ~Rounding() {
    if (mode != FE_TONEAREST)
      std::fesetround(FE_TONEAREST);
  }

private:
  int mode = FE_TONEAREST;
};
} // namespace

template <typename T>
static T computeFloat(const Instruction &in, Op opcode, T x, T y, T z) {
  switch (opcode) {
  case Op::k_add:
    return x + y;
  case Op::k_sub:
    return x - y;
  case Op::k_mul:
    return x * y;
  case Op::k_div:
    return x / y;
  case Op::k_fma:
  case Op::k_mad:
    return std::fma(x, y, z);
  case Op::k_min:
  case Op::k_max:
    if (std::isnan(x) || std::isnan(y))
      return in.has(M::k_NaN) || std::isnan(x) == std::isnan(y)
                 ? x + y
                 : std::fmin(x, y);
    return (x < y || (x == y && std::signbit(x))) == (opcode == Op::k_min) ? x
                                                                           : y;
  case Op::k_sqrt:
    return std::sqrt(x);
  case Op::k_rsqrt:
    return 1 / std::sqrt(double(x));
  case Op::k_rcp:
    return 1 / x;
  case Op::k_ex2:
    return std::exp2(x);
  case Op::k_lg2:
    return std::log2(x);
  case Op::k_sin:
    return std::sin(x);
  case Op::k_cos:
    return std::cos(x);
  case Op::k_tanh:
    return std::tanh(x);
  default:
    refuse(in);
  }
}

static long double saturate(const Instruction &in, long double x) {
  return in.has(M::k_sat) ? std::fmin(std::fmax(x, 0.0L), 1.0L) : x;
}

static uint64_t evaluateFloat(const Instruction &in, Op opcode, Type type,
                              Inputs inputs, bool flushes) {
  uint64_t sign = uint64_t(1) << (type.width - 1);
  if (flushes)
    for (uint64_t &input : inputs)
      input = flush(type, input);
  if (opcode == Op::k_abs)
    return inputs[0] & ~sign;
  if (opcode == Op::k_neg)
    return inputs[0] ^ sign;
  if (opcode == Op::k_copysign)
    return (inputs[0] & sign) | (inputs[1] & ~sign);

  Rounding rounding(in);
  double x = decode(type, inputs[0]), y = decode(type, inputs[1]),
         z = decode(type, inputs[2]);
  double result = type.width == 32
                      ? computeFloat(in, opcode, float(x), float(y), float(z))
                      : computeFloat(in, opcode, x, y, z);
  uint64_t bits = encode(type, saturate(in, result));
  return flushes ? flush(type, bits) : bits;
}

static uint64_t convert(const Instruction &in, Type to, uint64_t bits) {
  Type from = in.types.at(1);
  bits = extend(from, bits);
  long double x = bits;
  if (from.isFloat())
    x = decode(from, in.has(M::k_ftz) ? flush(from, bits) : bits);
  else if (from.kind == Type::Signed)
    x = int64_t(bits);

  Rounding rounding(in);
  if (in.has(M::k_rni) || in.has(M::k_rzi) || in.has(M::k_rmi) ||
      in.has(M::k_rpi))
    x = std::nearbyint(x);
  if (to.isFloat())
    return encode(to, saturate(in, x));
  if (!from.isFloat() && !in.has(M::k_sat))
    return bits;
  bool isSigned = to.kind == Type::Signed;
  long double limit = std::ldexp(1.0L, int(to.width) - isSigned);
  x = std::isnan(x) ? 0 : std::clamp(x, isSigned ? -limit : 0, limit - 1);
  return isSigned ? uint64_t(int64_t(x)) : uint64_t(x);
}

static bool compare(const Instruction &in, Type type, Inputs inputs) {
  auto toNumber = [&](uint64_t bits) -> long double {
    if (type.isFloat())
      return decode(type, in.has(M::k_ftz) ? flush(type, bits) : bits);
    if (type.kind == Type::Signed)
      return int64_t(extend(type, bits));
    return extend(type, bits);
  };
  long double x = toNumber(inputs[0]), y = toNumber(inputs[1]);
  auto hasAny = [&](auto... modifiers) { return (in.has(modifiers) || ...); };
  if (x < y)
    return hasAny(M::k_lt, M::k_le, M::k_ne, M::k_ltu, M::k_leu, M::k_neu,
                  M::k_num, M::k_lo);
  if (x > y)
    return hasAny(M::k_gt, M::k_ge, M::k_ne, M::k_gtu, M::k_geu, M::k_neu,
                  M::k_num, M::k_hi);
  if (x == y)
    return hasAny(M::k_eq, M::k_le, M::k_ge, M::k_equ, M::k_leu, M::k_geu,
                  M::k_num);
  return hasAny(M::k_equ, M::k_neu, M::k_ltu, M::k_leu, M::k_gtu, M::k_geu,
                M::k_nan);
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static uint64_t permuteBytes(Inputs inputs) {
  uint64_t bytes = (inputs[1] << 32) | uint32_t(inputs[0]), result = 0;
  for (int i = 0; i < 4; ++i) {
    unsigned selector = (inputs[2] >> (4 * i)) & 15;
    auto byte = uint8_t(bytes >> (8 * (selector & 7)));
    result |= uint64_t(selector & 8 ? uint8_t(int8_t(byte) >> 7) : byte)
              << (8 * i);
  }
  return result;
}

static uint64_t evaluateBits(const Instruction &in, Type type, Inputs inputs) {
  auto [x, y, z, w] = inputs;
  unsigned width = type.width;
  x = extend(type, x);
  auto getMask = [](uint64_t length) {
    return uint64_t((UnsignedWide(1) << std::min<uint64_t>(length & 255, 64)) -
                    1);
  };
  Wide value = type.kind == Type::Signed ? Wide(int64_t(x)) : Wide(x);
  switch (in.opcode) {
  case Op::k_not:
    return ~x;
  case Op::k_shl:
    return uint32_t(y) < width ? x << uint32_t(y) : 0;
  case Op::k_shr:
    return value >> std::min(uint32_t(y), width);
  case Op::k_shf: {
    unsigned count = in.has(M::k_clamp) ? std::min(uint32_t(z), 32U) : z & 31;
    uint64_t both = (y << 32) | x;
    return in.has(M::k_l) ? both << count >> 32 : both >> count;
  }
  case Op::k_bfe: {
    uint64_t field =
        uint64_t(value >> std::min<uint64_t>(y & 255, 64)) & getMask(z);
    bool isNegative = type.kind == Type::Signed && field > getMask(z) / 2;
    return isNegative ? field | ~getMask(z) : field;
  }
  case Op::k_bfi: {
    uint64_t mask = (z & 255) < width ? getMask(w) << (z & 255) : 0;
    return (y & ~mask) | ((x << (z & 63)) & mask);
  }
  case Op::k_prmt:
    return permuteBytes(inputs);
  case Op::k_popc:
    return __builtin_popcountll(x);
  case Op::k_clz:
    return x ? __builtin_clzll(x) - (64 - width) : width;
  case Op::k_brev: {
    uint64_t reversed = 0;
    for (unsigned i = 0; i < width; ++i)
      reversed |= ((x >> i) & 1) << (width - 1 - i);
    return reversed;
  }
  default:
    refuse(in);
  }
}

static uint64_t evaluateInteger(const Instruction &in, Op opcode, Type type,
                                Inputs inputs, bool &carry) {
  auto toWide = [&](uint64_t bits) {
    bits = extend(type, bits);
    return type.kind == Type::Signed ? Wide(int64_t(bits)) : Wide(bits);
  };
  Wide x = toWide(inputs[0]), y = toWide(inputs[1]);
  bool takesCarry = carry && (opcode == Op::k_addc || opcode == Op::k_subc ||
                              opcode == Op::k_madc);
  auto sum = [&](uint64_t first, uint64_t second, int sign) -> uint64_t {
    Type bits = {Type::Bits, type.width};
    Wide total = Wide(extend(bits, first)) +
                 (sign * (Wide(extend(bits, second)) + takesCarry));
    if (in.has(M::k_cc))
      carry = total >> type.width != 0;
    return total;
  };
  UnsignedWide product = UnsignedWide(x) * UnsignedWide(y);
  auto part = uint64_t(in.has(M::k_hi) ? product >> type.width : product);

  switch (opcode) {
  case Op::k_add:
  case Op::k_addc:
    return sum(x, y, 1);
  case Op::k_sub:
  case Op::k_subc:
    return sum(x, y, -1);
  case Op::k_mul:
    return part;
  case Op::k_mad:
  case Op::k_madc:
    return in.has(M::k_wide) ? part + inputs[2] : sum(part, inputs[2], 1);
  case Op::k_div:
  case Op::k_rem:
    // The result is unspecified, but nothing traps.
    if (y == 0)
      return -1;
    return opcode == Op::k_div ? x / y : x % y;
  case Op::k_abs:
    return x < 0 ? -x : x;
  case Op::k_neg:
    return -x;
  case Op::k_min:
    return std::min(x, y);
  case Op::k_max:
    return std::max(x, y);
  case Op::k_and:
    return x & y;
  case Op::k_or:
    return x | y;
  case Op::k_xor:
    return x ^ y;
  default:
    return evaluateBits(in, type, inputs);
  }
}

//===----------------------------------------------------------------------===//
// Any type
//===----------------------------------------------------------------------===//

static uint64_t evaluateAs(const Instruction &in, Op opcode, Type type,
                           Inputs inputs, bool flushes, bool &carry) {
  if (type.isPair) {
    Type half = {type.kind, type.width};
    Inputs high = inputs;
    for (uint64_t &input : high)
      input >>= type.width;
    uint64_t low = evaluateAs(in, opcode, half, inputs, flushes, carry);
    return extend({Type::Bits, type.width}, low) |
           (evaluateAs(in, opcode, half, high, flushes, carry) << type.width);
  }
  if (opcode == Op::k_setp)
    return compare(in, type, inputs);
  return type.isFloat() ? evaluateFloat(in, opcode, type, inputs, flushes)
                        : evaluateInteger(in, opcode, type, inputs, carry);
}

uint64_t simulator::evaluate(const Instruction &in, Inputs inputs,
                             bool &carry) {
  Type type = in.types.at(0);
  // Matrix products run little else, so this spares them the general way.
  if (in.opcode == Op::k_fma && type.kind == Type::Float && type.width == 32 &&
      !type.isPair && in.modifiers == uint64_t(1) << int(M::k_rn))
    return bitCast<uint64_t>(std::fma(bitCast<float>(inputs[0]),
                                      bitCast<float>(inputs[1]),
                                      bitCast<float>(inputs[2])));
  if (in.opcode == Op::k_cvt && type.isPair) {
    Type half = {type.kind, type.width};
    return (convert(in, half, inputs[0]) << 16) | convert(in, half, inputs[1]);
  }
  if (in.opcode == Op::k_cvt)
    return extend(type, convert(in, type, inputs[0]));
  if (in.opcode == Op::k_setp && in.operands.size() != 3)
    refuse(in);

  uint64_t result =
      evaluateAs(in, in.opcode, type, inputs, in.has(M::k_ftz), carry);
  if (in.has(M::k_wide))
    type.width *= 2;
  return extend(type, result);
}

uint64_t simulator::combine(const Instruction &in, uint64_t old,
                            uint64_t operand, uint64_t replacement) {
  Type type = in.types.at(0);
  if (in.has(M::k_cas))
    return extend(type, old) == extend(type, operand) ? replacement : old;
  constexpr std::pair<M, Op> kOperations[] = {
      {M::k_add, Op::k_add}, {M::k_and, Op::k_and}, {M::k_max, Op::k_max},
      {M::k_min, Op::k_min}, {M::k_or, Op::k_or},   {M::k_xor, Op::k_xor}};
  bool carry = false;
  bool flushes = type.isFloat() && type.width == 32 && in.has(M::k_global);
  for (auto [modifier, opcode] : kOperations)
    if (in.has(modifier))
      return evaluateAs(in, opcode, type, {old, operand}, flushes, carry);
  refuse(in);
}

uint64_t simulator::addProducts(
    Type type, const std::array<std::pair<uint64_t, uint64_t>, 16> &pairs,
    uint64_t sum) {
  double total = bitCast<float>(sum);
  for (auto [x, y] : pairs)
    total += decode(type, x & 0xffff) * decode(type, y & 0xffff);
  auto rounded = float(total);
  if (std::isfinite(rounded) && std::abs(rounded) > std::abs(total))
    rounded = std::nextafter(rounded, 0.0F);
  return bitCast<uint64_t>(rounded);
}
