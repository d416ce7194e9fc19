//===- Bytecode.cpp - The version of the dialect's bytecode ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Attributes are stored as text, so a new enum case needs no new version. A
// change to an op's list of attributes does: raise `kVersion`, and add an
// `upgradeFromVersion` that converts the older form.
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Dialect.h"
#include "mlir/Bytecode/BytecodeImplementation.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr uint64_t kVersion = 1;

namespace {
struct IUBytecodeInterface : BytecodeDialectInterface {
  IUBytecodeInterface(Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(kVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override {
    uint64_t version;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (version > kVersion) {
      reader.emitError("expected 'iu' bytecode of version ")
          << kVersion << " or older, but found version " << version;
      return nullptr;
    }
    return std::make_unique<DialectVersion>();
  }
};
} // namespace

void IUDialect::registerBytecodeInterface() {
  addInterfaces<IUBytecodeInterface>();
}
