//===- Exit.cpp - Exit while daemon threads are in this module ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The linker's `--wrap` sends this module's uses of two functions of the C++
// ABI here. No other code in the process is affected.
//
//===----------------------------------------------------------------------===//

#include <unistd.h>
#include <unwind.h>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action,
                                                _Unwind_Exception_Class,
                                                _Unwind_Exception *,
                                                _Unwind_Context *);

/// Once the interpreter shuts down, a thread that asks for the GIL is ended
/// with `pthread_exit`. Any callback into Python can lead there. Unwinding our
/// frames would release objects without the GIL, or abort in a `noexcept`
/// function. So the thread sleeps at the first such frame, as Python 3.14
/// itself makes it.
_Unwind_Reason_Code __wrap___gxx_personality_v0(int version,
                                                _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception *exception,
                                                _Unwind_Context *context) {
  if ((actions & _UA_FORCE_UNWIND) != 0)
    while (true)
      pause();
  return __real___gxx_personality_v0(version, actions, kind, exception,
                                     context);
}

/// A thread may still be compiling, so the static objects of our copy of LLVM
/// are never destroyed. Python does not unload extensions.
int __wrap___cxa_atexit(void (*)(void *), void *, void *) { return 0; }
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
