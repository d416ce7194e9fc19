//===- XlaABI.h - What a handler sees of XLA's FFI ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The layouts of version 0.1 of XLA's C interface, as far as they are used.
// Later versions only append fields. Declaring them here keeps JAX out of the
// build.
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_XLAABI_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_XLAABI_H

#include <cstddef>
#include <cstdint>

namespace mlir::iu::xla {

struct Context;
struct Error;
struct Extension;

/// Nearly every record starts with this.
struct Header {
  size_t size;
  Extension *extensions = nullptr;
};

struct Version {
  Header header;
  int majorNumber, minorNumber;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

/// With one of this kind, XLA asks a handler to describe itself.
struct Extension {
  static constexpr int kMetadataKind = 1;

  size_t size;
  int kind;
  Extension *next;
  Metadata *metadata;
};

struct Buffer {
  Header header;
  int element;
  std::byte *data;
  int64_t rank;
  int64_t *shape;
};

struct Buffers {
  Header header;
  int64_t count;
  int *kinds;
  Buffer **items;
};

struct Scalar {
  int element;
  void *value;
};

struct Attributes {
  Header header;
  int64_t count;
  int *kinds;
  void **names;
  Scalar **items;
};

struct ErrorRequest {
  static constexpr int kInvalidArgument = 3, kResourceExhausted = 8,
                       kOutOfRange = 11;

  Header header;
  const char *message;
  int code;
};

struct DestroyRequest {
  Header header;
  Error *error;
};

struct ScheduleRequest {
  Header header;
  Context *context;
  void (*work)(void *);
  void *argument;
};

struct CountRequest {
  Header header;
  Context *context;
  int64_t *count;
};

struct StreamRequest {
  Header header;
  Context *context;
  void *stream;
};

struct DeviceRequest {
  Header header;
  Context *context;
  int32_t ordinal;
};

/// A function that can fail returns null for success.
struct Functions {
  Header header;
  Version version;
  const void *internal;
  Error *(*createError)(ErrorRequest *);
  void *getMessage;
  void (*destroyError)(DestroyRequest *);
  void *registerHandler;
  Error *(*getStream)(StreamRequest *);
  void *stateAndMemory[6];
  Error *(*schedule)(ScheduleRequest *);
  Error *(*countThreads)(CountRequest *);
  void *futuresAndRun[4];
  Error *(*getDevice)(DeviceRequest *);
};

struct Frame {
  Header header;
  const Functions *functions;
  Context *context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
};

} // namespace mlir::iu::xla

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_XLAABI_H
