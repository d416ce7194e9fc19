// RUN: iu-opt %s --split-input-file --verify-diagnostics

func.func @format_args(%c: i1) {
  // expected-error @+1 {{expected 2 arguments for the message, but found 0}}
  iu.check %c, index "{} and {}"
  return
}

// -----

func.func @coordinates(%n: index) {
  // expected-error @+1 {{expected region arguments ('index'), but found ()}}
  iu.reduce sum over(%n) {
    iu.yield %n : index
  }
  return
}

// -----

func.func @index_loops(%x: memref<f32>) {
  // expected-error @+1 {{expected increasing index loops below 0, but found 0}}
  iu.scatter %x over() index_loops [0] : memref<f32> {
    iu.yield
  }
  return
}

// -----

func.func @position(%x: memref<3xf32>) {
  // expected-error @+2 {{expected 1 coordinates, but found 0}}
  iu.scatter %x over() index_loops [] : memref<3xf32> {
    iu.combine [] {
    ^bb0(%old: f32):
      iu.yield %old : f32
    }
  }
  return
}

// -----

func.func @predicate(%x: memref<?xindex>, %n: index) {
  // expected-error @+1 {{expected the region to end in an 'iu.yield' of ('i1', 'index')}}
  iu.compact %x count(%n) over() : memref<?xindex> {
    iu.yield %n : index
  }
  return
}

// -----

func.func @ordered_loop(%x: memref<f32>) {
  // expected-error @+1 {{expected an ordered loop below 0, and no index loops beside it}}
  iu.scatter %x over() index_loops [] ordered_loop 0 : memref<f32> {
    iu.yield
  }
  return
}

// -----

// expected-error @+1 {{expected 'iu.not_borrowed' without a value on result 0, but found false}}
func.func private @not_borrowed() -> (memref<f32> {iu.not_borrowed = false})

// -----

func.func @odd_lanes(%x: memref<i32>, %n: index, %v: i32) {
  // expected-error @+1 {{expected the lanes to be a power of two up to 64, but found 3}}
  iu.fold %x over(%n) along [0] lanes 3 : memref<i32> {
  ^bb0(%i: index):
    iu.accumulate %v : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      iu.yield %a : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  return
}

// -----

func.func @missing_loop(%x: memref<i32>, %n: index, %v: i32) {
  // expected-error @+1 {{expected increasing reduced loops below 1}}
  iu.fold %x over(%n) along [1] : memref<i32> {
  ^bb0(%i: index):
    iu.accumulate %v : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      iu.yield %a : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  return
}

// -----

func.func @scan_to_one_element(%x: memref<i32>, %n: index, %v: i32) {
  // expected-error @+1 {{expected a destination of rank 1}}
  iu.scan %x over(%n) along [0] : memref<i32> {
  ^bb0(%i: index):
    iu.accumulate %v : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32, %b: i32):
      iu.yield %a : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  return
}

// -----

func.func @product_without_factors(%x: memref<i32>, %n: index, %v: i32) {
  // expected-error @+1 {{expected the region to end in 'iu.multiply_add'}}
  iu.contract %x over(%n) along [0] : memref<i32> {
  ^bb0(%i: index):
    iu.yield
  }
  return
}

// -----

func.func @wrong_neutral(%x: memref<i32>, %n: index, %v: i32) {
  iu.fold %x over(%n) along [0] : memref<i32> {
  ^bb0(%i: index):
    // expected-error @+1 {{expected neutral constants of the types}}
    iu.accumulate %v : i32 neutral [0 : i64] merge {
    ^bb0(%a: i32, %b: i32):
      iu.yield %a : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  return
}

// -----

func.func @one_state(%x: memref<i32>, %n: index, %v: i32) {
  iu.fold %x over(%n) along [0] : memref<i32> {
  ^bb0(%i: index):
    // expected-error @+1 {{expected region arguments}}
    iu.accumulate %v : i32 neutral [0 : i32] merge {
    ^bb0(%a: i32):
      iu.yield %a : i32
    } finish {
    ^bb0(%old: i32, %total: i32):
      iu.yield %total : i32
    }
  }
  return
}

// -----

func.func @no_room_for_keys(%order: memref<3x9xi64>, %n: index, %key: i32) {
  // expected-error @+1 {{expected a leading axis of extent 2 with 'with_keys'}}
  iu.order %order over(%n) with_keys : memref<3x9xi64> {
  ^bb0(%i: index):
    iu.yield %key : i32
  }
  return
}

// -----

func.func @fetch_rows(%shard: tensor<?x8xf32>, %ids: tensor<4xi64>) {
  // expected-error @+1 {{expected a row of 'tensor<?x8xf32>' for each of 'tensor<4xi64>', but found 'tensor<5x8xf32>'}}
  %rows = iu.fetch %shard[%ids] from %ids : tensor<?x8xf32>[tensor<4xi64>] -> tensor<5x8xf32>
  return
}

// -----

func.func @send_rows(%rows: tensor<4x8xf32>, %ids: tensor<4xi64>) {
  // expected-error @+1 {{expected a row of 'tensor<?x9xf32>'}}
  %mine = iu.send %rows to %ids : tensor<4x8xf32>, tensor<4xi64> -> tensor<?x9xf32>
  return
}

// -----

func.func @exchange_counts(%x: memref<?xf32>) {
  // expected-error @+1 {{expected counts in a vector of i64}}
  iu.exchange tag 0 ins(%x : memref<?xf32>) outs(%x : memref<?xf32>) sent(%x : memref<?xf32>) received(%x : memref<?xf32>)
  return
}
