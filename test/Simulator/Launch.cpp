//===- Launch.cpp - Runs a kernel -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Launch.h"

#include "Arithmetic.h"

#include <algorithm>
#include <list>
#include <numeric>
#include <unordered_set>

using namespace simulator;

using M = Modifier;
using Op = Opcode;

static constexpr unsigned kWarpSize = 32, kSectorBytes = 32;
static constexpr size_t kResidentBlocks = 6;
/// Where shared and local memory appear among generic addresses.
static constexpr uint64_t kSharedWindow = uint64_t(1) << 56,
                          kLocalWindow = uint64_t(1) << 57;

namespace {
struct Thread {
  enum State : uint8_t { Ready, AtBarrier, AtExchange, Done };

  Thread(const Kernel &kernel)
      : registers(kernel.numRegisters), local(kernel.localBytes) {}

  Word read(const Operand &operand) const {
    Word word = operand.kind == Operand::Register ? registers[operand.value]
                                                  : Word{operand.value};
    word.bits =
        operand.isNegated ? !(word.bits & 1) : word.bits + operand.offset;
    return word;
  }
  uint64_t readDefined(const Operand &operand) const {
    Word word = read(operand);
    if (word.isUndefined)
      throw Fault("uninitialized memory decides a branch or an address");
    return word.bits;
  }
  void write(const Operand &operand, Word word) {
    registers[operand.value] = word;
  }

  std::vector<Word> registers;
  Bytes local;
  size_t next = 0;
  int64_t numExecuted = 0;
  State state = Ready;
  bool carry = false;
};

class Block {
public:
  Block(Device &device, const Kernel &kernel, Bytes &parameters,
        unsigned number, unsigned blocks, unsigned size);

  /// Runs one warp for a while. Returns false once all threads are done.
  bool advance();
  void addTo(LogEntry &entry) const;

private:
  bool step(size_t first, size_t end);
  bool exchange(size_t first, size_t end);
  void multiplyMatrices(const Instruction &in, Thread *lanes);
  void execute(const Instruction &in, Thread &thread);
  void move(const Instruction &in, Thread &thread);
  void access(const Instruction &in, Thread &thread);
  Place locate(const Instruction &in, Thread &thread, uint64_t address);

  Device &device;
  const Kernel &kernel;
  Bytes &parameters;
  Bytes shared;
  std::vector<Thread> threads;
  /// What the present instruction has touched.
  std::vector<uint64_t> sectors;
  /// All that the block has read, and written, if there is a log.
  std::unordered_set<uint64_t> read, written;
};
} // namespace

Block::Block(Device &device, const Kernel &kernel, Bytes &parameters,
             unsigned number, unsigned blocks, unsigned size)
    : device(device), kernel(kernel), parameters(parameters),
      shared(kernel.sharedBytes), threads(size, kernel) {
  for (unsigned i = 0; i < size; ++i) {
    std::vector<Word> &registers = threads[i].registers;
    registers[ThreadId] = {i};
    registers[BlockId] = {number};
    registers[BlockSize] = {size};
    registers[GridSize] = {blocks};
  }
}

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

static const Operand &getItem(const Operand &operand, unsigned i) {
  return operand.kind == Operand::List ? operand.items.at(i) : operand;
}
static const Operand &getItem(Operand &&, unsigned) = delete;

static uint64_t getWindow(const Instruction &in) {
  return (in.has(M::k_shared) * kSharedWindow) +
         (in.has(M::k_local) * kLocalWindow);
}

Place Block::locate(const Instruction &in, Thread &thread, uint64_t address) {
  if (in.has(M::k_param))
    return {parameters, address};
  address += getWindow(in);
  bool mayBeOwn = !in.has(M::k_global);
  if (mayBeOwn && address / kSharedWindow == 1)
    return {shared, address - kSharedWindow};
  if (mayBeOwn && address / kLocalWindow == 1)
    return {thread.local, address - kLocalWindow};
  sectors.push_back(address / kSectorBytes);
  return device.memory.find(address);
}

void Block::access(const Instruction &in, Thread &thread) {
  bool hasResult = in.opcode == Op::k_ld || in.opcode == Op::k_atom;
  Type type = in.types.at(0);
  size_t size = type.getBytes(),
         count = 1 + in.has(M::k_v2) + (3 * in.has(M::k_v4));
  auto [bytes, start] =
      locate(in, thread, thread.readDefined(in.operands.at(hasResult)));
  bytes.verify(start, count * size, count * size);
  if (in.opcode == Op::k_atom || in.opcode == Op::k_red)
    ++(&bytes == &shared ? device.counters.sharedAtomics
                         : device.counters.globalAtomics);

  for (unsigned i = 0; i < count; ++i) {
    uint64_t offset = start + (i * size);
    Word old = bytes.load(offset, size);
    if (in.opcode != Op::k_ld) {
      Word word = thread.read(getItem(in.operands.at(hasResult + 1), i));
      if (in.opcode != Op::k_st) {
        if (old.isUndefined)
          throw Fault("an atomic meets uninitialized memory");
        word.bits = combine(in, old.bits, word.bits,
                            thread.read(in.operands.back()).bits);
      }
      bytes.store(offset, size, word);
    }
    if (hasResult)
      thread.write(getItem(in.operands[0], i),
                   {extend(type, old.bits), old.isUndefined});
  }
}

/// A `mov` may pack several registers into one, or unpack them.
void Block::move(const Instruction &in, Thread &thread) {
  const Operand &to = in.operands.at(0), &from = in.operands.at(1);
  auto count = std::max<size_t>({to.items.size(), from.items.size(), 1});
  Type part = {Type::Bits, unsigned(in.types.at(0).width / count)};
  Word whole;
  for (unsigned i = 0; i < std::max<size_t>(from.items.size(), 1); ++i) {
    Word word = thread.read(getItem(from, i));
    whole.bits |= extend(from.items.empty() ? in.types[0] : part, word.bits)
                  << (i * part.width);
    whole.isUndefined |= word.isUndefined;
  }
  if (to.items.empty())
    thread.write(to, whole);
  for (unsigned i = 0; i < to.items.size(); ++i)
    thread.write(to.items[i], {extend(part, whole.bits >> (i * part.width)),
                               whole.isUndefined});
}

void Block::execute(const Instruction &in, Thread &thread) {
  ++thread.next;
  ++thread.numExecuted;
  if (!(thread.readDefined(in.guard) & 1))
    return;
  switch (in.opcode) {
  case Op::k_bra:
    thread.next = in.operands[0].value;
    return;
  case Op::k_exit:
  case Op::k_ret:
    thread.state = Thread::Done;
    return;
  case Op::k_trap:
    throw Fault("the kernel traps");
  case Op::k_bar:
  case Op::k_barrier:
    thread.state = Thread::AtBarrier;
    return;
  case Op::k_mma:
  case Op::k_shfl:
  case Op::k_vote:
    thread.state = Thread::AtExchange;
    return;
  case Op::k_atom:
  case Op::k_ld:
  case Op::k_red:
  case Op::k_st:
    return access(in, thread);
  case Op::k_mov:
    return move(in, thread);
  case Op::k_cvta: {
    Word address = thread.read(in.operands.at(1));
    address.bits += in.has(M::k_to) ? -getWindow(in) : getWindow(in);
    return thread.write(in.operands[0], address);
  }
  case Op::k_selp: {
    Word test = thread.read(in.operands.at(3));
    Word chosen = thread.read(in.operands[test.bits & 1 ? 1 : 2]);
    chosen.isUndefined |= test.isUndefined;
    return thread.write(in.operands[0], chosen);
  }
  default:
    break;
  }

  Inputs inputs = {};
  Word result;
  for (size_t i = 1; i < in.operands.size(); ++i) {
    Word input = thread.read(in.operands[i]);
    inputs.at(i - 1) = input.bits;
    result.isUndefined |= input.isUndefined;
  }
  result.bits = evaluate(in, inputs, thread.carry);
  const Operand &to = in.operands[0];
  if (to.kind != Operand::List)
    return thread.write(to, result);
  // `setp` gives a predicate for each of a pair, or one and its opposite.
  thread.write(to.items[0], {result.bits & 1, result.isUndefined});
  thread.write(to.items[1],
               {in.types[0].isPair ? result.bits >> 16 : !result.bits,
                result.isUndefined});
}

//===----------------------------------------------------------------------===//
// Scheduling
//===----------------------------------------------------------------------===//

/// `mma.m16n8k16`. Each group of four lanes holds a row of A and of C, another
/// eight rows further on, and a column of B.
void Block::multiplyMatrices(const Instruction &in, Thread *lanes) {
  Type factor = in.types.at(1);
  if (!in.has(M::k_m16n8k16) || in.types[0].width != 32 || factor.width != 16)
    throw Fault("the simulator lacks " + in.text);
  auto get = [&](unsigned operand, unsigned group, unsigned item, unsigned k) {
    Word word = lanes[(4 * group) + (k % 8 / 2)].read(
        in.operands.at(operand).items.at(item));
    word.bits >>= 16 * (k % 2);
    return word;
  };
  std::array<std::array<Word, 4>, kWarpSize> sums;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    for (unsigned i = 0; i < 4; ++i) {
      Word &sum = sums[lane][i] =
          lanes[lane].read(in.operands.at(3).items.at(i));
      std::array<std::pair<uint64_t, uint64_t>, 16> pairs;
      for (unsigned k = 0; k < pairs.size(); ++k) {
        Word x = get(1, lane / 4, (i / 2) + (k / 8 * 2), k);
        Word y = get(2, (lane % 4 * 2) + (i % 2), k / 8, k);
        pairs[k] = {x.bits, y.bits};
        sum.isUndefined |= x.isUndefined || y.isUndefined;
      }
      sum.bits = addProducts(factor, pairs, sum.bits);
    }
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    for (unsigned i = 0; i < 4; ++i)
      lanes[lane].write(in.operands[0].items.at(i), sums[lane][i]);
    lanes[lane].state = Thread::Ready;
  }
}

/// Completes an instruction that takes every lane of a warp.
bool Block::exchange(size_t first, size_t end) {
  Thread *lanes = &threads[first];
  if (end - first != kWarpSize ||
      !std::all_of(lanes, lanes + kWarpSize, [](const Thread &lane) {
        return lane.state == Thread::AtExchange;
      }))
    return false;

  if (const Instruction &in = kernel.code[lanes->next - 1];
      in.opcode == Op::k_mma) {
    if (std::any_of(lanes, lanes + kWarpSize, [&](const Thread &lane) {
          return lane.next != lanes->next;
        }))
      throw Fault("the lanes of a warp are at different instructions");
    multiplyMatrices(in, lanes);
    return true;
  }

  std::array<Word, kWarpSize> sent;
  uint64_t ballot = 0;
  auto getInstruction = [&](unsigned lane) -> const Instruction & {
    return kernel.code[lanes[lane].next - 1];
  };
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Instruction &in = getInstruction(lane);
    if (!(in.has(M::k_bfly) || in.has(M::k_ballot)) ||
        in.text != getInstruction(0).text ||
        uint32_t(lanes[lane].readDefined(in.operands.back())) != UINT32_MAX)
      throw Fault("the simulator lacks this use of " + in.text);
    sent[lane] = lanes[lane].read(in.operands[1]);
    if (in.has(M::k_ballot))
      ballot |= (lanes[lane].readDefined(in.operands[1]) & 1) << lane;
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Instruction &in = getInstruction(lane);
    uint64_t partner = lane ^ lanes[lane].readDefined(in.operands[2]);
    lanes[lane].write(getItem(in.operands[0], 0),
                      in.has(M::k_ballot) ? Word{ballot} : sent.at(partner));
    lanes[lane].state = Thread::Ready;
  }
  return true;
}

/// Runs one instruction of a warp, if any of its threads can go on.
bool Block::step(size_t first, size_t end) {
  // Those who lag go first, and so catch up with the others.
  size_t size = end - first, start = device.random() % size, next = SIZE_MAX;
  auto getLane = [&](size_t i) {
    return first + start + i - (start + i < size ? 0 : size);
  };
  for (size_t i = 0; i < size; ++i) {
    const Thread &thread = threads[getLane(i)];
    if (thread.state == Thread::Ready &&
        (!device.splitsWarps || next == SIZE_MAX))
      next = std::min(next, thread.next);
  }
  if (next == SIZE_MAX)
    return exchange(first, end);

  uint64_t chosen = device.splitsWarps && device.random() % 16 == 0
                        ? device.random()
                        : UINT64_MAX;
  const Instruction &in = kernel.code.at(next);
  sectors.clear();
  try {
    for (size_t i = 0; i < size; ++i) {
      Thread &thread = threads[getLane(i)];
      if (thread.state == Thread::Ready && thread.next == next &&
          (chosen >> i) & 1)
        execute(in, thread);
    }
  } catch (const Fault &fault) {
    throw Fault(std::string(fault.what()) + ", in " + in.text);
  }
  std::sort(sectors.begin(), sectors.end());
  sectors.erase(std::unique(sectors.begin(), sectors.end()), sectors.end());
  device.counters.sectors += int64_t(sectors.size());
  if (device.logText && in.opcode != Op::k_st)
    read.insert(sectors.begin(), sectors.end());
  if (device.logText && in.opcode != Op::k_ld)
    written.insert(sectors.begin(), sectors.end());
  return true;
}

void Block::addTo(LogEntry &entry) const {
  for (const Thread &thread : threads) {
    entry.longest = std::max(entry.longest, thread.numExecuted);
    entry.total += thread.numExecuted;
  }
  entry.sectors += int64_t(read.size() + written.size());
}

void Device::log(const LogEntry &entry) {
  if (!logText)
    return;
  *logText += entry.name;
  for (int64_t number :
       {entry.threads, entry.longest, entry.total, entry.sectors})
    *logText += " " + std::to_string(number);
  *logText += "\n";
}

bool Block::advance() {
  size_t numWarps = (threads.size() + kWarpSize - 1) / kWarpSize;
  size_t start = device.random() % numWarps;
  for (size_t i = 0; i < numWarps; ++i) {
    size_t first = (start + i) % numWarps * kWarpSize;
    size_t end = std::min(first + kWarpSize, threads.size());
    if (!step(first, end))
      continue;
    for (size_t left = device.random() % 48; left > 0 && step(first, end);)
      --left;
    return true;
  }

  // No thread can go on, so all that are not done must be at a barrier.
  bool isWaiting = false;
  for (Thread &thread : threads) {
    if (thread.state == Thread::AtExchange)
      throw Fault("a shuffle or a vote waits for lanes that never come");
    if (thread.state == Thread::AtBarrier) {
      thread.state = Thread::Ready;
      isWaiting = true;
    }
  }
  return isWaiting;
}

void simulator::runKernel(Device &device, const Kernel &kernel, unsigned blocks,
                          unsigned threads, const Bytes &parameters) {
  std::vector<unsigned> waiting(blocks);
  std::iota(waiting.begin(), waiting.end(), 0);
  std::shuffle(waiting.begin(), waiting.end(), device.random);
  Bytes own = parameters;
  std::list<Block> resident;
  LogEntry entry = {kernel.name, int64_t(blocks) * threads, 0, 0, 0};
  while (!waiting.empty() || !resident.empty()) {
    for (; !waiting.empty() && resident.size() < kResidentBlocks;
         waiting.pop_back())
      resident.emplace_back(device, kernel, own, waiting.back(), blocks,
                            threads);
    auto block = std::next(resident.begin(),
                           ptrdiff_t(device.random() % resident.size()));
    if (block->advance())
      continue;
    block->addTo(entry);
    resident.erase(block);
  }
  device.log(entry);
}
