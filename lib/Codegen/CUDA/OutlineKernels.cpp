//===- OutlineKernels.cpp - Launches to kernels and calls -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel's parameters are 64-bit words. The first two are addresses: of the
// call's failure flag, and of the `runtime::cuda::Record` in which a check
// describes its failure. A memref takes one word for its address, and one for
// each dynamic offset, size and stride.
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Launch.h"
#include "Codegen/CUDA/Ptx.h"
#include "Codegen/Common/Checks.h"
#include "Codegen/Common/Outline.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "IR/Values.h"
#include "IndexedUpdate/Codegen/Passes.h"
#include "Runtime/CUDA/Format.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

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

static Value locateWord(IndexBuilder &b, Value words, size_t number) {
  return LLVM::GEPOp::create(b, words.getType(), b.getI64Type(), words,
                             ArrayRef<LLVM::GEPArg>{int32_t(number)});
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

namespace {
/// Encodes values as words on the host, and decodes them in the kernel.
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
  MemRefDescriptor from(buildConversionCast(host, buffer, raw));
  MemRefDescriptor to = MemRefDescriptor::poison(device, loc, raw);
  Value address = from.alignedPtr(host, loc);
  Value pointer = passWord(address, address.getType());
  to.setAllocatedPtr(device, loc, pointer);
  to.setAlignedPtr(device, loc, pointer);

  auto passNumber = [&](int64_t known, function_ref<Value()> read) {
    return ShapedType::isStatic(known) ? buildI64(device, known)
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
  return buildConversionCast(device, to, type);
}

Value Parameters::pass(Value value) {
  Type type = value.getType(), word = host.getI64Type();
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
      b, MemRefType(MemRefType::Builder(type).setShape(size).setLayout({})),
      buffer.get(),
      /*offset=*/0, ArrayRef(size), /*strides=*/ArrayRef<int64_t>{1}));
  op.getIndicesMutable().assign(
      arith::IndexCastUIOp::create(b, b.getIndexType(), offset));
}

namespace {
class LaunchLowering {
public:
  explicit LaunchLowering(ModuleOp module)
      : module(module), converter(module.getContext()) {}

  LogicalResult run();

private:
  LogicalResult lowerLaunch(gpu::LaunchOp launch);
  void lowerSharedMemory(gpu::LaunchOp launch);
  void lowerCheck(CheckOp op, Value flag, Value record);
  void lowerLoad(memref::LoadOp op);
  void lowerGlobal(memref::GetGlobalOp op);

  ModuleOp module;
  LLVMTypeConverter converter;
  int64_t numKernels = 0;
  SetVector<StringAttr> reports;
};
} // namespace

/// Replaces each workgroup attribution with a global in shared memory.
void LaunchLowering::lowerSharedMemory(gpu::LaunchOp launch) {
  auto top = OpBuilder::atBlockBegin(module.getBody());
  OpBuilder b(launch.getBody());
  for (auto [i, buffer] : llvm::enumerate(launch.getWorkgroupAttributions())) {
    auto type = cast<MemRefType>(buffer.getType());
    std::string name = llvm::formatv("iu.shared.{0}.{1}", numKernels, i);
    memref::GlobalOp::create(top, launch.getLoc(), name,
                             b.getStringAttr("private"), type, b.getUnitAttr(),
                             /*constant=*/false, b.getI64IntegerAttr(16));
    Value(buffer).replaceAllUsesWith(
        memref::GetGlobalOp::create(b, launch.getLoc(), type, name));
  }
}

/// In a kernel, a failed check sets `flag`, writes the number of its report and
/// its format arguments to `record`, and ends the thread.
void LaunchLowering::lowerCheck(CheckOp op, Value flag, Value record) {
  IndexBuilder b(op);
  StringAttr entry = b.getStringAttr(encodeCheck(op));
  reports.insert(entry);

  b.ifThen(b.logicalNot(op.getCondition()), [&] {
    int64_t number = llvm::find(reports, entry) - reports.begin();
    LLVM::StoreOp::create(b, buildI64(b, 1), flag);
    LLVM::StoreOp::create(b, buildI64(b, number + 1), record);
    for (auto [i, formatArg] : llvm::enumerate(
             op.getFormatArgs().take_front(format::kMaxFormatArgs))) {
      Value word = arith::IndexCastOp::create(b, b.getI64Type(), formatArg);
      LLVM::StoreOp::create(b, word, locateWord(b, record, i + 1));
    }
    NVVM::Exit::create(b);
  });
  IRRewriter(op).replaceOp(op, op.getCondition());
}

LogicalResult LaunchLowering::lowerLaunch(gpu::LaunchOp launch) {
  IndexBuilder host(launch), device(launch);
  Block &body = launch.getBody().front();
  device.setInsertionPointToStart(&body);
  auto toIndex = [&](Value id) {
    return arith::IndexCastUIOp::create(device, host.getIndexType(), id);
  };
  launch.getBlockIds().x.replaceAllUsesWith(
      toIndex(NVVM::BlockIdXOp::create(device, host.getI32Type())));
  launch.getThreadIds().x.replaceAllUsesWith(
      toIndex(NVVM::ThreadIdXOp::create(device, host.getI32Type())));

  lowerSharedMemory(launch);

  device.setInsertionPointToEnd(module.getBody());
  int64_t number = numKernels++;
  std::string name = "iu_kernel_" + std::to_string(number);
  if (std::optional<StringRef> label = launch.getFunction())
    name += "_" + label->str();
  auto kernel =
      func::FuncOp::create(device, name, host.getFunctionType({}, {}));
  int64_t threads = *getConstantIntValue(launch.getBlockSizeX());
  kernel->setAttr(kThreadsAttrName,
                  host.getDenseI32ArrayAttr({int32_t(threads), 1, 1}));
  SmallVector<Value> captures = outline(body, kernel);

  // Replace the parameters with words.
  Block *entry = &kernel.front();
  device.setInsertionPointToStart(entry);
  Type pointer = LLVM::LLVMPointerType::get(host.getContext());
  Value flag = entry->addArgument(pointer, launch.getLoc());
  Value record = entry->addArgument(pointer, launch.getLoc());
  Parameters parameters(host, device, converter);
  for (auto [i, capture] : llvm::enumerate(captures)) {
    Value inner = parameters.pass(capture);
    if (!inner)
      return emitError(launch.getLoc(), "cannot pass a value of type ")
             << capture.getType() << " to a GPU kernel";
    entry->getArgument(i).replaceAllUsesWith(inner);
  }
  if (parameters.words.size() + format::kReservedWords > kMaxWords)
    return emitError(launch.getLoc(),
                     "this uses more tensors than a GPU kernel can be given");
  entry->eraseArguments(0, captures.size());
  kernel.setType(host.getFunctionType(entry->getArgumentTypes(), {}));

  // If an earlier kernel has failed a check, indices may be out of bounds.
  // There is no flag while none can have.
  Value none = LLVM::ZeroOp::create(device, pointer);
  device.ifThen(
      LLVM::ICmpOp::create(device, LLVM::ICmpPredicate::ne, flag, none), [&] {
        Value failure = LLVM::LoadOp::create(device, host.getI64Type(), flag);
        device.ifThen(device.ne(failure, buildI64(device, 0)),
                      [&] { NVVM::Exit::create(device); });
      });

  bool mayFail = containsOp(kernel, llvm::IsaPred<CheckOp>);
  kernel.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](CheckOp op) { lowerCheck(op, flag, record); })
        .Case<memref::LoadOp, memref::StoreOp>(
            [](auto op) { narrowOffset(op, op.getMemrefMutable()); })
        .Case<vector::LoadOp, vector::StoreOp>(
            [](auto op) { narrowOffset(op, op.getBaseMutable()); })
        .Case([](gpu::BarrierOp op) {
          IRRewriter(op).replaceOpWithNewOp<NVVM::Barrier0Op>(op);
        });
  });

  int64_t count = int64_t(parameters.words.size() + format::kReservedWords);
  Value words = allocateInFrame(host, host.getI64Type(), count);
  for (auto [i, word] : llvm::enumerate(parameters.words))
    LLVM::StoreOp::create(host, word,
                          locateWord(host, words, i + format::kReservedWords));
  callRuntime(host, "iuCudaLaunch",
              {host.index(number), launch.getGridSizeX(), host.index(threads),
               words, host.index(count), host.index(mayFail)});
  launch.erase();
  return success();
}

//===----------------------------------------------------------------------===//
// The host
//===----------------------------------------------------------------------===//

/// Every buffer is on the device, so a load on the host is a copy from there.
void LaunchLowering::lowerLoad(memref::LoadOp op) {
  IndexBuilder b(op);
  Type raw = converter.convertType(op.getType());
  Value space = allocateInFrame(b, raw);
  Value address = buildAddress(b, op.getMemRef(), op.getIndices());
  callRuntime(b, "iuCudaFetch",
              {space, address, b.index(getElementBytes(op.getMemRef()))});
  op.replaceAllUsesWith(buildConversionCast(
      b, LLVM::LoadOp::create(b, raw, space), op.getType()));
  op.erase();
}

/// Replaces a global with its copy on the device.
void LaunchLowering::lowerGlobal(memref::GetGlobalOp op) {
  IndexBuilder b(op);
  MemRefType type = op.getType();
  Value address = buildAddress(b, b.clone(*op)->getResult(0));
  func::CallOp upload = callRuntime(
      b, "iuCudaGetConstant",
      {address, b.index(type.getNumElements() * getElementBytes(op))},
      LLVM::LLVMPointerType::get(b.getContext()));
  op.replaceAllUsesWith(buildConversionCast(
      b,
      MemRefDescriptor::fromStaticShape(b, b.getLoc(), converter, type,
                                        upload.getResult(0)),
      type));
  op.erase();
}

LogicalResult LaunchLowering::run() {
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    WalkResult outlined =
        function.walk([&](gpu::LaunchOp launch) -> WalkResult {
          return lowerLaunch(launch);
        });
    if (outlined.wasInterrupted())
      return failure();
    function.walk([&](memref::LoadOp op) { lowerLoad(op); });
    function.walk([&](memref::GetGlobalOp op) { lowerGlobal(op); });
  }
  auto b = OpBuilder::atBlockEnd(module.getBody());
  for (auto [i, report] : llvm::enumerate(reports))
    LLVM::GlobalOp::create(
        b, module.getLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), report.size()),
        /*isConstant=*/true, LLVM::Linkage::Private,
        (kReportPrefix + Twine(i)).str(), report);
  return success();
}

namespace {
struct OutlineKernelsPass
    : iu::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() override {
    if (failed(LaunchLowering(getOperation()).run()))
      signalPassFailure();
  }
};
} // namespace
