//===- Parser.cpp - Reads PTX ---------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Program.h"

#include <algorithm>
#include <optional>
#include <sstream>
#include <string_view>

using namespace simulator;

template <typename Enum, size_t Size>
static std::optional<Enum> lookUp(const std::string_view (&names)[Size],
                                  std::string_view name) {
  auto found = std::find(names, names + Size, name);
  if (found == names + Size)
    return std::nullopt;
  return Enum(found - names);
}

#define NAME(name) #name,
static constexpr std::string_view kOpcodes[] = {SIMULATOR_OPCODES(NAME)};
static constexpr std::string_view kModifiers[] = {SIMULATOR_MODIFIERS(NAME)};
#undef NAME

static std::optional<Type> parseType(const std::string &name) {
  if (name == "pred")
    return Type{Type::Predicate, 1};
  size_t digits = name.find_first_of("0123456789");
  auto kind =
      lookUp<Type::Kind>({"b", "u", "s", "f", "bf"}, name.substr(0, digits));
  if (!kind || digits == std::string::npos)
    return std::nullopt;
  return Type{*kind, unsigned(std::stoul(name.substr(digits))),
              name.find("x2") != std::string::npos};
}

static uint64_t parseNumber(const std::string &text) {
  bool isFloat = text.size() > 2 && text[0] == '0' &&
                 std::string("fFdD").find(text[1]) != std::string::npos;
  return isFloat ? std::stoull(text.substr(2), nullptr, 16)
                 : std::stoull(text, nullptr, 0);
}

static std::vector<std::string> tokenize(const std::string &text) {
  auto isWordPart = [](char c) {
    return std::isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.';
  };
  std::vector<std::string> tokens;
  for (size_t i = 0, end = 0; i < text.size(); i = end) {
    end = i + 1;
    if (text.compare(i, 2, "//") == 0) {
      end = text.find('\n', i);
      continue;
    }
    while (isWordPart(text[i]) && isWordPart(text[end]))
      ++end;
    if (!std::isspace(text[i]))
      tokens.push_back(text.substr(i, end - i));
  }
  return tokens;
}

namespace {
class Parser {
public:
  Parser(const std::string &ptx, Module &module, Memory &memory)
      : tokens(tokenize(ptx)), module(module), memory(memory) {}

  void parseModule();

private:
  const std::string &peek() const {
    if (next >= tokens.size())
      throw Fault("the PTX ends too soon");
    return tokens[next];
  }
  std::string take() {
    std::string token = peek();
    ++next;
    return token;
  }
  bool accept(const char *token) {
    if (next == tokens.size() || peek() != token)
      return false;
    ++next;
    return true;
  }
  void expect(const char *token) {
    if (!accept(token))
      throw Fault("expected '" + std::string(token) + "' at '" + peek() + "'");
  }

  void parseVariable(const std::string &space, Kernel &kernel);
  void parseKernel();
  void parseBody(Kernel &kernel);
  Instruction parseInstruction(Kernel &kernel);
  Operand parseOperand(Kernel &kernel);

  std::vector<std::string> tokens;
  size_t next = 0;
  Module &module;
  Memory &memory;
  /// Holds the sizes of variables that are declared outside any kernel.
  Kernel outside;
  std::map<std::string, uint64_t> symbols, registers, labels;
  /// The label of each branch of the kernel.
  std::map<size_t, std::string> branches;
};
} // namespace

void Parser::parseVariable(const std::string &space, Kernel &kernel) {
  size_t alignment = accept(".align") ? parseNumber(take()) : 8;
  size_t elementBytes = parseType(take().substr(1)).value().getBytes();
  uint64_t &address = symbols[take()];
  size_t size = elementBytes;
  if (accept("[")) {
    size *= parseNumber(take());
    expect("]");
  }

  if (space == ".shared" || space == ".local") {
    size_t &end = space == ".shared" ? kernel.sharedBytes : kernel.localBytes;
    address = (end + alignment - 1) / alignment * alignment;
    end = address + size;
    return expect(";");
  }
  address = module.variables.emplace_back(
      memory.allocate(size, memory.currentDevice));
  Bytes &bytes = memory.find(address).bytes;
  bytes.write(0, std::vector<char>(size).data(), size);
  for (size_t offset = 0; !accept(";");) {
    if (accept("=") || accept("{") || accept(",") || accept("}"))
      continue;
    uint64_t bits = parseOperand(kernel).value;
    bytes.write(offset, &bits, elementBytes);
    offset += elementBytes;
  }
}

Operand Parser::parseOperand(Kernel &kernel) {
  Operand operand;
  if (accept("{")) {
    operand.kind = Operand::List;
    do
      operand.items.push_back(parseOperand(kernel));
    while (accept(","));
    expect("}");
    return operand;
  }
  if (accept("[")) {
    operand = parseOperand(kernel);
    if (accept("+"))
      operand.offset = int64_t(parseOperand(kernel).value);
    expect("]");
    return operand;
  }

  operand.isNegated = accept("!");
  bool isNegative = accept("-");
  std::string name = take();
  if (std::isdigit(name[0])) {
    operand.value = isNegative ? -parseNumber(name) : parseNumber(name);
  } else if (symbols.count(name)) {
    operand.value = symbols[name];
  } else {
    auto [entry, isNew] = registers.emplace(name, kernel.numRegisters);
    if (isNew && name.find('.') != std::string::npos)
      throw Fault("the simulator lacks the register " + name);
    kernel.numRegisters += isNew;
    operand.kind = Operand::Register;
    operand.value = entry->second;
  }
  if (!accept("|"))
    return operand;
  return {Operand::List, 0, 0, false, {operand, parseOperand(kernel)}};
}

Instruction Parser::parseInstruction(Kernel &kernel) {
  Instruction instruction;
  instruction.guard.value = 1;
  if (accept("@"))
    instruction.guard = parseOperand(kernel);
  instruction.text = take();
  auto refuse = [&] {
    return Fault("the simulator lacks " + instruction.text);
  };

  std::istringstream parts(instruction.text);
  std::string part;
  std::getline(parts, part, '.');
  std::optional<Opcode> opcode = lookUp<Opcode>(kOpcodes, part);
  if (!opcode)
    throw refuse();
  instruction.opcode = *opcode;
  while (std::getline(parts, part, '.')) {
    if (auto modifier = lookUp<Modifier>(kModifiers, part))
      instruction.modifiers |= uint64_t(1) << int(*modifier);
    else if (std::optional<Type> type = parseType(part))
      instruction.types.push_back(*type);
    else
      throw refuse();
  }

  if (instruction.opcode == Opcode::k_bra) {
    branches[kernel.code.size()] = take();
    instruction.operands.emplace_back();
  }
  while (!accept(";")) {
    instruction.operands.push_back(parseOperand(kernel));
    accept(",");
  }
  return instruction;
}

void Parser::parseBody(Kernel &kernel) {
  for (int depth = 1; depth > 0;) {
    if (accept("{")) {
      ++depth;
    } else if (accept("}")) {
      --depth;
    } else if (accept(".reg") || accept(".pragma")) {
      // A register is made at its first use.
      while (take() != ";")
        continue;
    } else if (peek() == ".shared" || peek() == ".local") {
      parseVariable(take(), kernel);
    } else if (tokens.at(next + 1) == ":") {
      labels[take()] = kernel.code.size();
      take();
    } else {
      kernel.code.push_back(parseInstruction(kernel));
    }
  }
  for (const auto &[place, label] : branches)
    kernel.code[place].operands[0].value = labels.at(label);
}

void Parser::parseKernel() {
  std::string name = take();
  Kernel &kernel = *(module.kernels[name] = std::make_shared<Kernel>(outside));
  kernel.name = name;
  registers = {{"%tid.x", ThreadId},
               {"%ctaid.x", BlockId},
               {"%ntid.x", BlockSize},
               {"%nctaid.x", GridSize}};
  branches.clear();

  expect("(");
  while (accept(".param")) {
    size_t size = parseType(take().substr(1)).value().getBytes();
    while (peek()[0] == '.' || std::isdigit(peek()[0]))
      take();
    symbols[take()] = 8 * kernel.parameters.size();
    kernel.parameters.push_back(size);
    accept(",");
  }
  expect(")");
  while (!accept("{"))
    if (take() == ".maxntid")
      kernel.maxThreads = parseNumber(take());
  parseBody(kernel);
}

void Parser::parseModule() {
  while (next < tokens.size()) {
    std::string token = take();
    if (token == ".target")
      module.chip = std::stoul(take().substr(3));
    else if (token == ".version")
      module.version = std::stoi(take().erase(1, 1));
    else if (token == ".address_size")
      take();
    else if (token == ".entry")
      parseKernel();
    else if (token == ".global" || token == ".const" || token == ".shared")
      parseVariable(token, outside);
    else if (token != ".visible")
      throw Fault("the simulator lacks " + token);
  }
}

Module::Module(const std::string &ptx, Memory &memory) {
  Parser(ptx, *this, memory).parseModule();
}
