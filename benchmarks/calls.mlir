// The pattern that Python cannot spell, since it inlines every call: updates and a swap in a
// function that stays one. The arguments are as in patterns.py.

!rows = tensor<?x64xf32>

func.func private @step(%x: !rows, %y: !rows, %i: i64, %j: i64) -> (!rows, !rows)
    attributes {no_inline} {
  %row = iu.at %y[%j] : !rows[i64] -> tensor<64xf32>
  %new = iu.max %x[%i], %row : !rows[i64], tensor<64xf32>
  %swaps = arith.cmpi slt, %i, %j : i64
  %first = arith.select %swaps, %y, %new : !rows
  %second = arith.select %swaps, %new, %y : !rows
  return %first, %second : !rows, !rows
}

func.func @calls(%x: !rows {iu.donate}, %y: !rows {iu.donate}, %rows: tensor<?xi64>)
    -> (!rows, !rows) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = tensor.dim %rows, %c0 : tensor<?xi64>
  %r:2 = scf.for %k = %c1 to %count step %c1 iter_args(%a = %x, %b = %y) -> (!rows, !rows) {
    %before = arith.subi %k, %c1 : index
    %i = tensor.extract %rows[%before] : tensor<?xi64>
    %j = tensor.extract %rows[%k] : tensor<?xi64>
    %next:2 = func.call @step(%a, %b, %i, %j) : (!rows, !rows, i64, i64) -> (!rows, !rows)
    scf.yield %next#0, %next#1 : !rows, !rows
  }
  return %r#0, %r#1 : !rows, !rows
}
