//===- BuildId.cpp - Which build of a binary is running -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/BuildId.h"

#include "llvm/ADT/StringExtras.h"

#include <link.h>

using namespace mlir;

/// Returns the build id among the notes of a segment, or nothing.
static std::string readBuildId(const char *notes, const ElfW(Phdr) & segment) {
  size_t alignment = segment.p_align == 8 ? 8 : 4;
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
    const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(notes + at);
    size_t contents =
        llvm::alignTo(at + sizeof(*note) + note->n_namesz, alignment);
    if (note->n_type == NT_GNU_BUILD_ID &&
        StringRef(notes + at + sizeof(*note), note->n_namesz)
            .starts_with("GNU"))
      return llvm::toHex(StringRef(notes + contents, note->n_descsz));
    at = llvm::alignTo(contents + note->n_descsz, alignment);
  }
  return "";
}

std::string iu::findBuildIdAt(uintptr_t address) {
  std::pair<uintptr_t, std::string> search(address, "");
  auto visit = [](dl_phdr_info *binary, size_t, void *context) {
    auto &[wanted, id] = *static_cast<decltype(search) *>(context);
    ArrayRef segments(binary->dlpi_phdr, binary->dlpi_phnum);
    uintptr_t offset = wanted - binary->dlpi_addr;
    if (llvm::none_of(segments, [&](const auto &segment) {
          return segment.p_type == PT_LOAD &&
                 offset - segment.p_vaddr < segment.p_memsz;
        }))
      return 0;
    for (const auto &segment : segments)
      if (segment.p_type == PT_NOTE)
        id += readBuildId(
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader's address.
            reinterpret_cast<const char *>(binary->dlpi_addr + segment.p_vaddr),
            segment);
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.second;
}
