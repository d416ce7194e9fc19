// numpy.add.at(table, ids, 1).
func.func @count(%table: tensor<?xi32> {iu.donate}, %ids: tensor<?xi64>) -> tensor<?xi32> {
  %one = arith.constant 1 : i32
  %sum = iu.add %table[%ids], %one : tensor<?xi32>[tensor<?xi64>], i32
  return %sum : tensor<?xi32>
}

// table[mask], whose length is known only at run time.
func.func @select(%table: tensor<?xi32>, %mask: tensor<?xi1>) -> tensor<?xi32> {
  %picked = iu.at %table[%mask] : tensor<?xi32>[tensor<?xi1>] -> tensor<?xi32>
  return %picked : tensor<?xi32>
}
