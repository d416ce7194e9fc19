// RUN: iu-opt %s | iu-opt | FileCheck %s --check-prefix=PRINT
// RUN: iu-opt %s --iu-autodiff | FileCheck %s
// RUN: iu-run %s --entry both --input '[1, 2, 3]' --input '[1, 10, 100]' | FileCheck %s --check-prefix=RESULTS
// RUN: iu-run %s --entry both --input '[1, 2, 3]' --input '[1, 10, 100]' --reference | FileCheck %s --check-prefix=RESULTS
// RESULTS:      [6.0, 5.0, 3.0]
// RESULTS-NEXT: [1.0, 11.0, 111.0]
// RESULTS-NEXT: [111.0, 110.0, 100.0]

!v = tensor<?xf32>

// PRINT: iu.cumsum %arg0 axis 0 reverse : tensor<?xf32>
func.func private @suffixes(%x: !v) -> !v {
  %y = iu.cumsum %x axis 0 reverse : !v
  return %y : !v
}

// The transpose runs in the other direction.
// CHECK-DAG: iu.cumsum %{{.*}} axis 0 :
func.func @both(%x: !v, %d: !v) -> (!v, !v, !v) {
  %y, %pulled = iu.vjp @suffixes(%x) seed(%d) wrt [0] : (!v) -> (!v, !v)
  %same, %pushed = iu.jvp @suffixes(%x) tangent(%d) wrt [0] : (!v) -> (!v, !v)
  return %y, %pulled, %pushed : !v, !v, !v
}
