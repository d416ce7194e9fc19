//===- Ranks.cpp - iu-run under mpiexec -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Ranks.h"

#include "Host/Files.h"
#include "Host/Literal.h"
#include "Runtime/MPI/Tables.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::iu;
using runtime::mpi::Communicator;

static constexpr StringLiteral kRank = "{rank}";

llvm::Expected<RunOptions> iu::adaptToRank(const Communicator &ranks,
                                           const runtime::Signature &signature,
                                           RunOptions options) {
  for (auto [path, type] : llvm::zip(options.outputs, signature.results))
    if (ranks.getSize() > 1 && !type.shardedRows &&
        !StringRef(path).contains(kRank))
      return makeError("each rank has a result of its own for '{0}', so that "
                       "name must contain {1}",
                       path, kRank);
  for (std::string &text :
       llvm::concat<std::string>(options.inputs, options.outputs))
    text =
        llvm::join(llvm::split(text, kRank), std::to_string(ranks.getRank()));
  return options;
}

static llvm::Error toError(const runtime::Status &status) {
  return status.failed() ? llvm::createStringError(status.message)
                         : llvm::Error::success();
}

/// Saves a sharded result if there is a `path`, and else prints it to `os`.
static llvm::Error deliverTable(Communicator &ranks, const HostTensor &own,
                                const std::string *path, raw_ostream &os) {
  SmallVector<int64_t> shape(own.getShape());
  std::vector<int64_t> rows = {shape.front()};
  ranks.sum(rows);
  shape.front() = rows.front();
  runtime::mpi::Shard shard = {
      own.getBytes().data(), shape.front(),
      ShapedType::getNumElements(own.getShape().drop_front()) *
          int64_t(getHostBytes(own.getElementType()))};
  if (path) {
    std::string header;
    llvm::raw_string_ostream text(header);
    writeNpyHeader(own.getElementType(), shape, text);
    return toError(saveTable(ranks, shard, *path, header));
  }

  llvm::Expected<HostTensor> whole =
      HostTensor::allocate(own.getElementType(), shape);
  if (!whole)
    return whole.takeError();
  runtime::Status status = gatherTable(ranks, shard, whole->getBytes().data());
  if (!status.failed() && ranks.getRank() == 0) {
    printLiteral(*whole, os);
    os << '\n';
  }
  return toError(status);
}

llvm::Error iu::deliverFromRanks(Communicator &ranks,
                                 const runtime::Signature &signature,
                                 ArrayRef<HostTensor> results,
                                 ArrayRef<std::string> outputs) {
  // One write keeps the lines of a rank together.
  std::string text;
  llvm::raw_string_ostream os(text);
  SmallVector<OutputFile> files;
  for (auto [i, result] : llvm::enumerate(results)) {
    const std::string *path = outputs.empty() ? nullptr : &outputs[i];
    if (signature.results[i].shardedRows) {
      if (llvm::Error error = deliverTable(ranks, result, path, os))
        return error;
    } else if (path) {
      files.push_back({*path, [tensor = result](raw_ostream &file) {
                         writeNpy(tensor, file);
                       }});
    } else {
      if (ranks.getSize() > 1)
        os << "rank " << ranks.getRank() << ": ";
      printLiteral(result, os);
      os << '\n';
    }
  }
  llvm::outs() << text;
  return writeFiles(files);
}
