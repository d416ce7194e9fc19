// RUN: iu-opt %s --split-input-file --verify-diagnostics

// Each function is named for its constraint in docs/specification.md.

func.func @c1_element_type(%x: tensor<3xui8>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of}}
  iu.at %x[0] : tensor<3xui8> -> ui8
  return
}

// -----

func.func @c1_unranked(%x: tensor<*xf32>) {
  // expected-error @+1 {{but got 'tensor<*xf32>'}}
  iu.at %x[0] : tensor<*xf32> -> f32
  return
}

// -----

func.func @c1_encoding(%x: tensor<3xf32, "e">) {
  // expected-error @+1 {{expected a tensor without an encoding}}
  iu.at %x[0] : tensor<3xf32, "e"> -> f32
  return
}

// -----

func.func @c1_boolean_sub(%x: tensor<3xi1>, %v: i1) {
  // expected-error @+1 {{but got 'tensor<3xi1>'}}
  iu.sub %x[0], %v : tensor<3xi1>, i1
  return
}

// -----

func.func @c1_boolean_div(%x: tensor<3xi1>, %v: i1) {
  // expected-error @+1 {{but got 'tensor<3xi1>'}}
  iu.div %x[0], %v : tensor<3xi1>, i1
  return
}

// -----

func.func @c1_boolean_pow(%x: tensor<3xi1>, %v: i1) {
  // expected-error @+1 {{but got 'tensor<3xi1>'}}
  iu.pow %x[0], %v : tensor<3xi1>, i1
  return
}

// -----

func.func @c1_complex_min(%x: tensor<3xcomplex<f32>>, %v: complex<f32>) {
  // expected-error @+1 {{but got 'tensor<3xcomplex<f32>>'}}
  iu.min %x[0], %v : tensor<3xcomplex<f32>>, complex<f32>
  return
}

// -----

func.func @c1_complex_max(%x: tensor<3xcomplex<f32>>, %v: complex<f32>) {
  // expected-error @+1 {{but got 'tensor<3xcomplex<f32>>'}}
  iu.max %x[0], %v : tensor<3xcomplex<f32>>, complex<f32>
  return
}

// -----

func.func @c1_float_and(%x: tensor<3xf32>, %v: f32) {
  // expected-error @+1 {{or 64-bit signless integer values, but got 'tensor<3xf32>'}}
  iu.and %x[0], %v : tensor<3xf32>, f32
  return
}

// -----

func.func @c1_float_or(%x: tensor<3xf16>, %v: f16) {
  // expected-error @+1 {{or 64-bit signless integer values, but got 'tensor<3xf16>'}}
  iu.or %x[0], %v : tensor<3xf16>, f16
  return
}

// -----

func.func @c1_complex_xor(%x: tensor<3xcomplex<f32>>, %v: complex<f32>) {
  // expected-error @+1 {{or 64-bit signless integer values, but got 'tensor<3xcomplex<f32>>'}}
  iu.xor %x[0], %v : tensor<3xcomplex<f32>>, complex<f32>
  return
}

// -----

func.func @c2_scalar_boolean(%x: tensor<3x4xf32>, %i: i1) {
  // expected-error @+1 {{i8, i16, i32, i64 or index, or a ranked tensor of those or of i1, but got 'i1'}}
  iu.at %x[%i] : tensor<3x4xf32>[i1] -> tensor<4xf32>
  return
}

// -----

func.func @c2_float_index(%x: tensor<3x4xf32>, %i: tensor<2xf32>) {
  // expected-error @+1 {{but got 'tensor<2xf32>'}}
  iu.at %x[%i] : tensor<3x4xf32>[tensor<2xf32>] -> tensor<2x4xf32>
  return
}

// -----

func.func @c2_operand_count(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected 1 index operands for #iu.subscript<[?]>, but found 0}}
  "iu.at"(%x) <{items = #iu.subscript<[?]>}> : (tensor<3x4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @c3_two_ellipses(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected at most one '...', but found 2}}
  iu.at %x[..., ...] : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @c4_too_many_indices(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected indices for at most 2 axes of 'tensor<3x4xf32>', but found 3}}
  iu.at %x[0, new, :, 0] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @c5_unpack_dynamic(%x: tensor<3x4xf32>, %i: tensor<?x2xi32>) {
  // expected-error @+1 {{expected '*' to unpack an integer tensor with a static leading axis, but found 'tensor<?x2xi32>'}}
  iu.at %x[*%i] : tensor<3x4xf32>[tensor<?x2xi32>] -> f32
  return
}

// -----

func.func @c5_unpack_scalar(%x: tensor<3x4xf32>, %i: index) {
  // expected-error @+1 {{expected '*' to unpack an integer tensor with a static leading axis, but found 'index'}}
  iu.at %x[*%i] : tensor<3x4xf32>[index] -> f32
  return
}

// -----

func.func @c5_unpack_mask(%x: tensor<3x4xf32>, %i: tensor<2xi1>) {
  // expected-error @+1 {{expected '*' to unpack an integer tensor with a static leading axis, but found 'tensor<2xi1>'}}
  iu.at %x[*%i] : tensor<3x4xf32>[tensor<2xi1>] -> f32
  return
}

// -----

func.func @c6_array_bound(%x: tensor<3x4xf32>, %i: tensor<2xi32>) {
  // expected-error @+1 {{expected a single integer in a slice or window, but found 'tensor<2xi32>'}}
  iu.at %x[%i:] : tensor<3x4xf32>[tensor<2xi32>] -> tensor<?x4xf32>
  return
}

// -----

func.func @c7_zero_step(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected a non-zero slice step, but found 0}}
  iu.at %x[::0] : tensor<3x4xf32> -> tensor<?x4xf32>
  return
}

// -----

func.func @c7_negative_length(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected a window length of at least 0, but found -1}}
  iu.at %x[0 +: -1] : tensor<3x4xf32> -> tensor<?x4xf32>
  return
}

// -----

func.func @c8_broadcast(%x: tensor<3x4xf32>, %i: tensor<2xi32>, %j: tensor<?x3xi32>) {
  // expected-error @+1 {{expected index arrays that broadcast together, but found shapes [2] and [?, 3]}}
  iu.at %x[%i, %j] : tensor<3x4xf32>[tensor<2xi32>, tensor<?x3xi32>] -> tensor<?x3xf32>
  return
}

// -----

func.func @c9_mask_shape(%x: tensor<3x4xf32>, %m: tensor<3xi1>) {
  // expected-error @+1 {{expected a mask of shape [4] at axis 1, but found [3]}}
  iu.at %x[:, %m] : tensor<3x4xf32>[tensor<3xi1>] -> tensor<3x?xf32>
  return
}

// -----

func.func @c10_position(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{index -5 is out of bounds for axis 1 with size 4}}
  iu.at %x[0, -5] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @c10_absolute(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{index -1 is out of bounds for axis 1 with size 4}}
  iu.at %x[0, -1] absolute : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @c10_window_start(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{window of length 2 at index 2 is out of bounds for axis 0 with size 3}}
  iu.at %x[2 +: 2] : tensor<3x4xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @c10_window_length(%x: tensor<3x4xf32>, %i: index) {
  // expected-error @+1 {{expected a window of at most 3 elements on axis 0, but found 4}}
  iu.at %x[%i +: 4] oob(clip) : tensor<3x4xf32>[index] -> tensor<4x4xf32>
  return
}

// -----

func.func @c11_result_shape(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected a result of type 'tensor<2x4xf32>', but found 'tensor<3x4xf32>'}}
  iu.at %x[1:] : tensor<3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @c11_result_element(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected a result of type 'tensor<f32>', but found 'f64'}}
  iu.at %x[0, 0] : tensor<3x4xf32> -> f64
  return
}

// -----

func.func @c11_scalar_result(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected a result of type 'tensor<4xf32>', but found 'f32'}}
  iu.at %x[0] : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @c12_fill_without_drop(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected 'fill' only with 'oob(drop)', but found 'oob(error)'}}
  iu.at %x[0, 0] fill(1.0 : f32) : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @c12_fill_type(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected a fill value of type 'f32', but found 1.000000e+00 : f64}}
  iu.at %x[0, 0] oob(drop) fill(1.0) : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @c13_value_type(%x: tensor<3x4xf32>, %v: f64) {
  // expected-error @+1 {{expected a value of type 'f32' or a ranked tensor of it, but found 'f64'}}
  iu.set %x[0], %v : tensor<3x4xf32>, f64
  return
}

// -----

func.func @c14_value_shape(%x: tensor<3x4xf32>, %v: tensor<3xf32>) {
  // expected-error @+1 {{expected a value that broadcasts to shape [4], but found [3]}}
  iu.set %x[0], %v : tensor<3x4xf32>, tensor<3xf32>
  return
}

// -----

func.func @c14_dynamic_extra_axis(%x: tensor<3x4xf32>, %v: tensor<?x4xf32>) {
  // expected-error @+1 {{expected a value that broadcasts to shape [4], but found [?, 4]}}
  iu.set %x[0], %v : tensor<3x4xf32>, tensor<?x4xf32>
  return
}

// -----

func.func @c15_unordered_set(%x: tensor<3x4xf32>, %v: f32) {
  // expected-error @+1 {{expected 'unordered' only on an arithmetic update}}
  iu.set %x[0], %v unordered : tensor<3x4xf32>, f32
  return
}

// -----

func.func @c15_inplace_read(%x: tensor<3x4xf32>) {
  // expected-error @+1 {{expected 'inplace' only on an update}}
  iu.at %x[0, 0] inplace : tensor<3x4xf32> -> f32
  return
}

// -----

func.func @c16_unsigned_float(%x: tensor<3x4xf32>, %v: f32) {
  // expected-error @+1 {{expected integer elements with 'unsigned', but found 'f32'}}
  iu.max %x[0], %v unsigned : tensor<3x4xf32>, f32
  return
}

// -----

func.func @c17_acc_element(%x: tensor<3x4xf32>, %v: f32) {
  // expected-error @+1 {{expected f16 or bf16 elements with 'acc(f32)', but found 'f32'}}
  iu.add %x[0], %v acc(f32) : tensor<3x4xf32>, f32
  return
}

// -----

func.func @c17_acc_type(%x: tensor<3xf16>, %v: f16) {
  // expected-error @+1 {{expected 'acc(f32)', but found 'f64'}}
  iu.add %x[0], %v acc(f64) : tensor<3xf16>, f16
  return
}

// -----

func.func @c18_arguments(%x: tensor<3x4xf32>, %v: f32) {
  // expected-error @+1 {{expected region arguments ('f32', 'f32'), but found ('f32')}}
  iu.apply %x[0], %v : tensor<3x4xf32>, f32 {
  ^bb0(%old: f32):
    iu.yield %old : f32
  }
  return
}

// -----

func.func @c18_value_type(%x: tensor<3x4xf32>, %v: f64) {
  // expected-error @+1 {{expected region arguments ('f32', 'f64'), but found ('f32', 'f32')}}
  iu.apply %x[0], %v : tensor<3x4xf32>, f64 {
  ^bb0(%old: f32, %value: f32):
    iu.yield %old : f32
  }
  return
}

// -----

func.func @c18_yield(%x: tensor<3x4xf32>, %v: f64) {
  // expected-error @+3 {{expected to yield ('f32'), but found ('f64')}}
  iu.apply %x[0] : tensor<3x4xf32> {
  ^bb0(%old: f32):
    iu.yield %v : f64
  }
  return
}

// -----

// expected-error @+1 {{expected 'iu.donate' on a tensor, but found 'f32'}}
func.func @c19_scalar(%x: f32 {iu.donate}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.sharded' on a tensor that has rows, but found 'tensor<f32>'}}
func.func @c19_no_rows(%x: tensor<f32> {iu.sharded}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.donate' without a value, but found false}}
func.func @c19_value(%x: tensor<f32> {iu.donate = false}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.donate', 'iu.layout' or 'iu.sharded' on argument 0, but found 'iu.donated'}}
func.func @c19_spelling(%x: tensor<f32> {iu.donated}) {
  return
}

// -----

func.func @c15_adjoint(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected 'adjoint' only on 'iu.add'}}
  %y = iu.sub %t[0], %x adjoint : tensor<2xf32>, f32
  return
}

// -----

func.func @c20_missing(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected a 'func.func' named @g, but found none}}
  %r:2 = iu.vjp @g(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c20_arguments(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected arguments ('f32', 'i32'), but found ('f32')}}
  %r:2 = iu.jvp @f(%x) tangent(%x) wrt [0] : (f32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c21_range(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected 'wrt' to list some of the 2 arguments, but found 2}}
  %r:2 = iu.vjp @f(%x, %n) seed(%x) wrt [2] : (f32, i32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c21_twice(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected 'wrt' to list each argument once, but found 0 again}}
  %r:3 = iu.vjp @f(%x, %n) seed(%x) wrt [0, 0] : (f32, i32) -> (f32, f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c21_integer(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected 'wrt' to list float and complex arguments, but argument 1 is 'i32'}}
  %r:2 = iu.vjp @f(%x, %n) seed(%x) wrt [1] : (f32, i32) -> (f32, i32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c22_seeds(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected seeds ('f32'), but found ('tensor<2xf32>')}}
  %r:2 = iu.vjp @f(%x, %n) seed(%t) wrt [0] : (f32, i32, tensor<2xf32>) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c22_many_seeds(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected at most 1 seeds}}
  %r:2 = iu.vjp @f(%x, %n) seed(%x, %x) wrt [0] : (f32, i32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c22_into(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected to add into ('f32'), but found ('i32')}}
  %r:2 = iu.vjp @f(%x, %n) seed(%x) wrt [0 into %n] : (f32, i32, f32, i32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c22_tangents(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected 1 tangents, one for each of 'wrt', but found 0}}
  %r:2 = iu.jvp @f(%x, %n) tangent() wrt [0] : (f32, i32) -> (f32, f32)
  return
}

// -----

func.func private @f(f32, i32) -> f32
func.func @c23_results(%x: f32, %n: i32, %t: tensor<2xf32>) {
  // expected-error @+1 {{expected results ('f32', 'f32'), but found ('f32')}}
  %r = iu.jvp @f(%x, %n) tangent(%x) wrt [0] : (f32, i32) -> f32
  return
}

// -----

func.func @c24_axis(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected an axis from 0 to below the rank, 1, but found -1}}
  %0 = iu.cumsum %x axis -1 : tensor<4xf32>
  return
}

// -----

// expected-error @+1 {{expected 'iu.layout' on a ranked tensor, but found 'f32'}}
func.func @c25_scalar(%x: f32 {iu.layout = strided<[]>}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.layout' to have strides and no offset, but found [1]}}
func.func @c25_value(%x: tensor<4xf32> {iu.layout = [1]}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.layout' to have strides and no offset, but found strided<[1], offset: ?>}}
func.func @c25_offset(%x: tensor<4xf32> {iu.layout = strided<[1], offset: ?>}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.layout' to have a stride for each axis of 'tensor<4xf32>', but found strided<[?, 1]>}}
func.func @c25_rank(%x: tensor<4xf32> {iu.layout = strided<[?, 1]>}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.layout' to have strides of ?, 0 and at most one 1, but found strided<[2]>}}
func.func @c25_static(%x: tensor<4xf32> {iu.layout = strided<[2]>}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.layout' to have strides of ?, 0 and at most one 1, but found strided<[1, 1]>}}
func.func @c25_two_contiguous(%x: tensor<4x4xf32> {iu.layout = strided<[1, 1]>}) {
  return
}

// -----

// expected-error @+1 {{expected 'iu.layout' to have no stride of 0 on a donated argument}}
func.func @c25_donated_broadcast(%x: tensor<4xf32> {iu.donate, iu.layout = strided<[0]>}) {
  return
}

// -----

func.func @c24_argsort(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected an axis from 0 to below the rank, 1, but found 1}}
  %0 = iu.argsort %x axis 1 : tensor<4xf32>
  return
}

// -----

func.func @c16_keys(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected integer keys with 'unsigned', but found 'f32'}}
  %0:3 = iu.unique %x unsigned : tensor<4xf32>
  return
}

// -----

func.func @c18_cumulate(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected region arguments ('f32', 'f32'), but found ('f32')}}
  %0 = iu.cumulate %x axis 0 : tensor<4xf32> {
  ^bb0(%previous: f32):
    iu.yield %previous : f32
  }
  return
}

// -----

func.func @c26_elements(%keys: tensor<4xf32>, %values: tensor<4xf64>) {
  // expected-error @+1 {{expected values of the keys' element type, 'f32', but found 'tensor<4xf64>'}}
  %0 = iu.searchsorted %keys, %values : tensor<4xf32>, tensor<4xf64>
  return
}

// -----

func.func @c26_no_axis(%keys: tensor<f32>) {
  // expected-error @+1 {{expected keys with an axis, but found 'tensor<f32>'}}
  %0 = iu.searchsorted %keys, %keys : tensor<f32>, tensor<f32>
  return
}

// -----

func.func @c26_batch(%keys: tensor<2x4xf32>, %values: tensor<3x4xf32>) {
  // expected-error @+1 {{expected the shape of the values to start with [2], but found 'tensor<3x4xf32>'}}
  %0 = iu.searchsorted %keys, %values : tensor<2x4xf32>, tensor<3x4xf32>
  return
}

// -----

func.func @c27_none(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected at least one batched argument}}
  iu.vmap @f(%x) batched [] : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @c27_order(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected 'batched' to list some of the 2 arguments in increasing order, but found 1, 0}}
  iu.vmap @f(%x, %x) batched [1, 0] : (tensor<4xf32>, tensor<4xf32>) -> ()
  return
}

// -----

func.func @c27_scalar(%x: f32) {
  // expected-error @+1 {{expected a tensor with a batch axis, but found 'f32'}}
  iu.vmap @f(%x) batched [0] : (f32) -> ()
  return
}

// -----

func.func @c27_extents(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected batch axes of one extent}}
  %y = iu.vmap @f(%x) batched [0] : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @c28_callee(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected a 'func.func' named @f, but found none}}
  iu.vmap @f(%x) batched [0] : (tensor<4xf32>) -> ()
  return
}

// -----

func.func private @f(tensor<2xf32>) -> f32
func.func @c28_types(%x: tensor<4x3xf32>) {
  // expected-error @+1 {{expected the types of '(tensor<2xf32>) -> f32', with a leading axis on each result and batched argument}}
  %y = iu.vmap @f(%x) batched [0] : (tensor<4x3xf32>) -> tensor<4xf32>
  return
}
