func.func @flow_ops(%t: tensor<?x4xi32>, %x: tensor<i32>) -> (tensor<2x?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %size = tensor.dim %t, %c0 : tensor<?x4xi32>
  %n = util.assume.int %size<umin = 1> : index
  %twice = arith.muli %n, %c2 : index
  %value = flow.tensor.load %x : tensor<i32>
  %right = flow.tensor.slice %t[%c0, %c2 for %n, %c2] : tensor<?x4xi32>{%n} -> tensor<?x2xi32>{%n}
  %copy = flow.tensor.clone %t : tensor<?x4xi32>{%n}
  %moved = flow.tensor.update %right, %copy[%c0, %c1]
      : tensor<?x2xi32>{%n} -> %copy as tensor<?x4xi32>{%n}
  %halves = flow.tensor.reshape %moved : tensor<?x4xi32>{%n} -> tensor<2x?xi32>{%twice}
  %row = flow.tensor.splat %value : tensor<?xi32>{%n}
  %corner = flow.tensor.load %t[%c0, %c1] : tensor<?x4xi32>{%n}
  %marked = flow.tensor.store %corner, %row[%c0] : tensor<?xi32>{%n}
  %there = flow.tensor.transfer %marked : tensor<?xi32>{%n} to #hal.device.promise<@device>
  return %halves, %there : tensor<2x?xi32>, tensor<?xi32>
}

// -----
util.func private @bits(%t: tensor<?xf32>, %n: index) -> (%t, tensor<?x2xi16>) {
  %r = iree_tensor_ext.bitcast %t : tensor<?xf32>{%n} -> tensor<?x2xi16>{%n}
  util.return %t, %r : tensor<?xf32>, tensor<?x2xi16>
}

func.func @util_call(%t: tensor<?xf32>) -> tensor<?x2xi16> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?xf32>
  %r:2 = util.call @bits(%t, %n) : (tensor<?xf32>, index) -> (%t, tensor<?x2xi16>)
  return %r#1 : tensor<?x2xi16>
}

// -----
flow.executable private @reverse {
  flow.executable.export public @entry workgroups(%n: index) -> (index, index, index) {
    %c1 = arith.constant 1 : index
    flow.return %n, %c1, %c1 : index, index, index
  }
  builtin.module {
    func.func public @entry(%in: !flow.dispatch.tensor<readonly:tensor<?xi32>>, %n: index,
                            %out: !flow.dispatch.tensor<writeonly:tensor<?xi32>>) {
      %sized = flow.dispatch.tie_shape %in : !flow.dispatch.tensor<readonly:tensor<?xi32>>{%n}
      %from = flow.dispatch.workgroup.id[0] : index
      %to = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%from)[%n]
      %x = flow.dispatch.tensor.load %sized, offsets = [%from], sizes = [1], strides = [1]
          : !flow.dispatch.tensor<readonly:tensor<?xi32>>{%n} -> tensor<1xi32>
      flow.dispatch.tensor.store %x, %out, offsets = [%to], sizes = [1], strides = [1]
          : tensor<1xi32> -> !flow.dispatch.tensor<writeonly:tensor<?xi32>>{%n}
      return
    }
  }
}

func.func @launch(%t: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %r = flow.dispatch @reverse::@entry[%n](%t, %n) : (tensor<?xi32>{%n}, index) -> tensor<?xi32>{%n}
  return %r : tensor<?xi32>
}
