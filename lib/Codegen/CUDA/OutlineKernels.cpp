//===- OutlineKernels.cpp - Launches to kernels and calls -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel's parameters are 64-bit words. The first is the address of the
// call's `runtime::cuda::Record`. A buffer takes one for its address and one
// for each number that its type leaves open.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Ptx.h"
#include "Codegen/CUDA/Team.h"
#include "Codegen/Common/Checks.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Runtime/CUDA/Format.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::iu {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "IndexedUpdate/Codegen/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;
namespace format = mlir::iu::runtime::cuda;

/// The driver takes 4 KB of parameters.
static constexpr size_t kMaxWords = 512;

static Value convertType(IndexBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

static Value buildWord(IndexBuilder &b, int64_t word) {
  return arith::ConstantIntOp::create(b, b.getI64Type(), word);
}

/// In the entry block, the stack does not grow with the loops around a use.
static Value buildStackSpace(IndexBuilder &b, Type type, int64_t count) {
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(
      &b.getBlock()->getParent()->getParentOfType<func::FuncOp>().front());
  return LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()),
                                type, buildWord(b, count));
}

static Value locateWord(IndexBuilder &b, Value words, size_t number) {
  return LLVM::GEPOp::create(b, words.getType(), b.getI64Type(), words,
                             ArrayRef<LLVM::GEPArg>{int32_t(number)});
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

namespace {
/// Takes values from the host to a kernel.
class Parameters {
public:
  Parameters(IndexBuilder &host, IndexBuilder &device,
             const LLVMTypeConverter &converter)
      : host(host), device(device), converter(converter) {}

  /// Returns the kernel's counterpart of `value`, or null if there can be none.
  Value pass(Value value);

  SmallVector<Value> words;

private:
  Value passWord(Value word, Type type) {
    words.push_back(word);
    return device.getBlock()->addArgument(type, device.getLoc());
  }
  Value passBuffer(Value buffer, MemRefType type);

  IndexBuilder &host, &device;
  const LLVMTypeConverter &converter;
};
} // namespace

Value Parameters::passBuffer(Value buffer, MemRefType type) {
  Location loc = host.getLoc();
  Type raw = converter.convertType(type);
  if (!raw)
    return nullptr;
  MemRefDescriptor from(convertType(host, buffer, raw));
  MemRefDescriptor to = MemRefDescriptor::poison(device, loc, raw);
  Value address = from.alignedPtr(host, loc);
  Value pointer = passWord(address, address.getType());
  to.setAllocatedPtr(device, loc, pointer);
  to.setAlignedPtr(device, loc, pointer);

  auto passNumber = [&](int64_t known, function_ref<Value()> read) {
    return ShapedType::isStatic(known) ? buildWord(device, known)
                                       : passWord(read(), host.getI64Type());
  };
  auto [strides, offset] = type.getStridesAndOffset();
  to.setOffset(device, loc,
               passNumber(offset, [&] { return from.offset(host, loc); }));
  for (unsigned axis : llvm::seq(type.getRank())) {
    to.setSize(device, loc, axis, passNumber(type.getDimSize(axis), [&] {
                 return from.size(host, loc, axis);
               }));
    to.setStride(device, loc, axis, passNumber(strides[axis], [&] {
                   return from.stride(host, loc, axis);
                 }));
  }
  return convertType(device, to, type);
}

Value Parameters::pass(Value value) {
  Type type = value.getType(), word = host.getI64Type();
  if (matchPattern(value, m_Constant()))
    return device.clone(*value.getDefiningOp())->getResult(0);
  if (auto buffer = dyn_cast<MemRefType>(type))
    return buffer.isStrided() ? passBuffer(value, buffer) : Value();
  if (isa<ComplexType>(type)) {
    Value re = pass(complex::ReOp::create(host, value));
    Value im = pass(complex::ImOp::create(host, value));
    return re && im ? complex::CreateOp::create(device, type, re, im) : Value();
  }
  if (type.isIndex())
    return arith::IndexCastOp::create(
        device, type,
        passWord(arith::IndexCastOp::create(host, word, value), word));
  if (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() > 64)
    return nullptr;

  Type bits = host.getIntegerType(type.getIntOrFloatBitWidth());
  Value sent = host.createOrFold<arith::BitcastOp>(bits, value);
  if (bits != word)
    sent = arith::ExtUIOp::create(host, word, sent);
  Value received = passWord(sent, word);
  if (bits != word)
    received = arith::TruncIOp::create(device, bits, received);
  return device.createOrFold<arith::BitcastOp>(type, received);
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// Computes the offset of an access in 32 bits, if its buffer is small enough.
template <typename OpT>
static void narrowOffset(OpT op, OpOperand &buffer) {
  auto type = cast<MemRefType>(buffer.get().getType());
  if (type.getRank() == 0 || !type.getLayout().isIdentity() ||
      !type.hasStaticShape() || type.getNumElements() > INT32_MAX)
    return;
  IndexBuilder b(op);
  auto narrow = [&](Value index) {
    return b.createOrFold<arith::IndexCastOp>(b.getI32Type(), index);
  };
  Value offset = narrow(b.index(0));
  for (auto [index, size] : llvm::zip_equal(op.getIndices(), type.getShape())) {
    Value scaled = b.mul(offset, narrow(b.index(size)));
    offset = b.add(narrow(index), scaled);
  }
  int64_t size = type.getNumElements();
  buffer.set(memref::ReinterpretCastOp::create(
      b, MemRefType::get({size}, type.getElementType()), buffer.get(),
      /*offset=*/0, ArrayRef(size), /*strides=*/ArrayRef<int64_t>{1}));
  op.getIndicesMutable().assign(
      arith::IndexCastUIOp::create(b, b.getIndexType(), offset));
}

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module)
      : module(module), converter(module.getContext()) {}

  LogicalResult run();

private:
  LogicalResult outline(gpu::LaunchOp launch);
  void lowerCheck(CheckOp op, Value record);
  void lowerLoad(memref::LoadOp op);
  void lowerGlobal(memref::GetGlobalOp op);

  ModuleOp module;
  LLVMTypeConverter converter;
  int64_t numKernels = 0;
  SetVector<Attribute> reports;
};
} // namespace

void Outliner::lowerCheck(CheckOp op, Value record) {
  IndexBuilder b(op);
  std::string report =
      op.formatReport([](StringRef text) { return text.str(); },
                      [](Value) { return std::string(1, format::kFactMark); });
  Attribute entry = b.getStringAttr(Twine(int(op.getKind())) + report);
  reports.insert(entry);

  b.ifThen(b.negate(op.getCondition()), [&] {
    int64_t number = llvm::find(reports, entry) - reports.begin();
    LLVM::StoreOp::create(b, buildWord(b, number + 1), record);
    for (auto [i, fact] :
         llvm::enumerate(op.getFacts().take_front(format::kMaxFacts))) {
      Value word = arith::IndexCastOp::create(b, b.getI64Type(), fact);
      LLVM::StoreOp::create(b, word, locateWord(b, record, i + 1));
    }
    NVVM::Exit::create(b);
  });
  op.replaceAllUsesWith(op.getCondition());
  op.erase();
}

LogicalResult Outliner::outline(gpu::LaunchOp launch) {
  IndexBuilder host(launch), device(launch);
  device.setInsertionPointToEnd(module.getBody());
  int64_t number = numKernels++;
  auto kernel = func::FuncOp::create(device, format::getKernelName(number),
                                     host.getFunctionType({}, {}));
  int64_t threads = *getConstantIntValue(launch.getBlockSizeX());
  kernel->setAttr(kThreadsAttrName, host.getI32IntegerAttr(int32_t(threads)));
  Block *entry = kernel.addEntryBlock();
  device.setInsertionPointToStart(entry);
  Value record = entry->addArgument(
      LLVM::LLVMPointerType::get(host.getContext()), launch.getLoc());

  Region &body = launch.getBody();
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(body, captures);
  Parameters parameters(host, device, converter);
  for (Value capture : captures) {
    Value inner = parameters.pass(capture);
    if (!inner)
      return emitError(launch.getLoc(), "cannot pass a value of type ")
             << capture.getType() << " to a GPU kernel";
    replaceAllUsesInRegionWith(capture, inner, body);
  }
  if (parameters.words.size() >= kMaxWords)
    return emitError(launch.getLoc(),
                     "this uses more tensors than a GPU kernel "
                     "can be given");
  kernel.setType(host.getFunctionType(entry->getArgumentTypes(), {}));

  // After a failure, indices may be out of bounds.
  Value failure = LLVM::LoadOp::create(device, host.getI64Type(), record);
  device.ifThen(device.ne(failure, buildWord(device, 0)),
                [&] { NVVM::Exit::create(device); });
  auto toIndex = [&](Value id) {
    return arith::IndexCastUIOp::create(device, host.getIndexType(), id);
  };
  launch.getBlockIds().x.replaceAllUsesWith(
      toIndex(NVVM::BlockIdXOp::create(device, host.getI32Type())));
  launch.getThreadIds().x.replaceAllUsesWith(
      toIndex(NVVM::ThreadIdXOp::create(device, host.getI32Type())));
  body.front().back().erase();
  entry->getOperations().splice(entry->end(), body.front().getOperations());
  device.setInsertionPointToEnd(entry);
  func::ReturnOp::create(device);

  kernel.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](CheckOp op) { lowerCheck(op, record); })
        .Case<memref::LoadOp, memref::StoreOp>(
            [](auto op) { narrowOffset(op, op.getMemrefMutable()); })
        .Case<vector::LoadOp, vector::StoreOp>(
            [](auto op) { narrowOffset(op, op.getBaseMutable()); })
        .Case([](gpu::BarrierOp op) {
          IRRewriter(op).replaceOpWithNewOp<NVVM::Barrier0Op>(op);
        });
  });

  int64_t count = int64_t(parameters.words.size()) + 1;
  Value words = buildStackSpace(host, host.getI64Type(), count);
  for (auto [i, word] : llvm::enumerate(parameters.words))
    LLVM::StoreOp::create(host, word, locateWord(host, words, i + 1));
  callRuntime(host, "iuCudaLaunch",
              {host.index(number), launch.getGridSizeX(), host.index(threads),
               words, host.index(count)})
      ->setAttr(kMayFailAttrName, host.getUnitAttr());
  launch.erase();
  return success();
}

//===----------------------------------------------------------------------===//
// The host
//===----------------------------------------------------------------------===//

void Outliner::lowerLoad(memref::LoadOp op) {
  IndexBuilder b(op);
  Type raw = converter.convertType(op.getType());
  Value space = buildStackSpace(b, raw, 1);
  Value address = buildAddress(b, op.getMemRef(), op.getIndices());
  callRuntime(b, "iuCudaFetch",
              {space, address, b.index(getElementBytes(op.getMemRef()))})
      ->setAttr(kMayFailAttrName, b.getUnitAttr());
  op.replaceAllUsesWith(
      convertType(b, LLVM::LoadOp::create(b, raw, space), op.getType()));
  op.erase();
}

void Outliner::lowerGlobal(memref::GetGlobalOp op) {
  IndexBuilder b(op);
  MemRefType type = op.getType();
  Value address = buildAddress(b, b.clone(*op)->getResult(0));
  func::CallOp upload = callRuntime(
      b, "iuCudaGetConstant",
      {address, b.index(type.getNumElements() * getElementBytes(op))},
      LLVM::LLVMPointerType::get(b.getContext()));
  upload->setAttr(kMayFailAttrName, b.getUnitAttr());
  op.replaceAllUsesWith(
      convertType(b,
                  MemRefDescriptor::fromStaticShape(b, b.getLoc(), converter,
                                                    type, upload.getResult(0)),
                  type));
  op.erase();
}

LogicalResult Outliner::run() {
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    WalkResult outlined = function.walk(
        [&](gpu::LaunchOp launch) -> WalkResult { return outline(launch); });
    if (outlined.wasInterrupted())
      return failure();
    function.walk([&](memref::LoadOp op) { lowerLoad(op); });
    function.walk([&](memref::GetGlobalOp op) { lowerGlobal(op); });
  }
  module->setAttr(kReportsAttrName,
                  ArrayAttr::get(module.getContext(), reports.getArrayRef()));
  return success();
}

namespace {
struct OutlineKernelsPass
    : iu::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    if (failed(Outliner(getOperation()).run()))
      signalPassFailure();
  }
};
} // namespace
