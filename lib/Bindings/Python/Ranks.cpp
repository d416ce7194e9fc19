//===- Ranks.cpp - Communicators and shards in Python ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Ranks.h"

#include "Runtime/MPI/Tables.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace mlir::iu;
using namespace mlir::iu::python;
using runtime::Status;
using runtime::mpi::Communicator;

/// The rows of an array, as bytes.
using Rows = nb::ndarray<uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

static std::string toString(const nb::bytes &bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// Runs `work` without the GIL, and raises its failure.
template <typename Work>
static void run(const Work &work) {
  Status status;
  {
    nb::gil_scoped_release release;
    status = work();
  }
  if (status.failed())
    nb::module_::import_("indexed_update._core.ranks")
        .attr("raise_failure")(
            int(status.code), status.cause,
            nb::bytes(status.message.data(), status.message.size()),
            status.formatArgs);
}

static runtime::mpi::Shard toShard(const Rows &local, int64_t rows) {
  return {reinterpret_cast<std::byte *>(local.data()), rows,
          int64_t(local.shape(1))};
}

static Communicator *getCommunicator(std::optional<int> fortran) {
  Communicator *communicator = nullptr;
  run([&] { return Communicator::get(fortran, communicator); });
  return communicator;
}

static void agree(Communicator &ranks, const std::string &purpose,
                  const std::string &types) {
  run([&] {
    return ranks.agree(
        {}, {runtime::mpi::hash(purpose), runtime::mpi::hash(types)});
  });
}

/// The caller goes on to raise an exception of its own.
static void announce(Communicator &ranks, int code, const std::string &cause,
                     const nb::bytes &message, std::vector<int64_t> numbers) {
  Status failure = {IuStatusCode(code), toString(message), std::nullopt, cause,
                    std::move(numbers)};
  nb::gil_scoped_release release;
  (void)ranks.agree(failure, {});
}

static void load(Communicator &ranks, const Rows &local, int64_t rows,
                 const nb::bytes &path, int64_t offset) {
  run([&, name = toString(path)] {
    return loadTable(ranks, toShard(local, rows), name, offset);
  });
}

static void save(Communicator &ranks, const Rows &local, int64_t rows,
                 const nb::bytes &path, const nb::bytes &header) {
  run([&, name = toString(path), text = toString(header)] {
    return saveTable(ranks, toShard(local, rows), name, text);
  });
}

static void gather(Communicator &ranks, const Rows &local, const Rows &whole) {
  run([&] {
    return gatherTable(ranks, toShard(local, int64_t(whole.shape(0))),
                       reinterpret_cast<std::byte *>(whole.data()));
  });
}

void python::bindRanks(nb::module_ &module) {
  nb::class_<Communicator>(module, "Communicator")
      .def_static("get", getCommunicator, nb::arg().none(),
                  nb::rv_policy::reference)
      .def_static("leave_all", Communicator::leaveAll,
                  nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("rank", &Communicator::getRank)
      .def_prop_ro("size", &Communicator::getSize)
      .def_ro("bytes_sent", &Communicator::bytesSent)
      .def_ro("agreements", &Communicator::numAgreements)
      .def("agree", agree)
      .def("announce", announce)
      .def("load", load, nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg())
      .def("save", save)
      .def("gather", gather, nb::arg(), nb::arg().noconvert());
  nb::class_<Shard>(module, "Shard")
      .def(nb::init<nb::object, int64_t, Communicator *, uint64_t>())
      .def_ro("_serial", &Shard::serial)
      .def_ro("_local", &Shard::local)
      .def_ro("_rows", &Shard::rows)
      .def_prop_ro(
          "_ranks", [](const Shard &shard) { return shard.communicator; },
          nb::rv_policy::reference);
}
