// RUN: stepwell-opt %s | stepwell-opt | FileCheck %s
// RUN: stepwell-opt %s --mlir-print-op-generic | stepwell-opt | FileCheck %s
// RUN: stepwell-opt %s --emit-bytecode | stepwell-opt | FileCheck %s

// CHECK-LABEL: sw.kernel @kernel_on_tensors(%{{.+}}: f32, %{{.+}}: tensor<4xf32>) -> tensor<4xf32>
//       CHECK:   sw.return %{{.+}} : tensor<4xf32>
sw.kernel @kernel_on_tensors(%x: f32, %out: tensor<4xf32>) -> tensor<4xf32> {
  sw.return %out : tensor<4xf32>
}

// CHECK-LABEL: sw.kernel @kernel_on_buffers(%{{.+}}: memref<4xf32>) {
//       CHECK:   = sw.machine
//       CHECK:   sw.return{{$}}
sw.kernel @kernel_on_buffers(%out: memref<4xf32>) {
  %workers, %l1, %l2, %l3 = sw.machine
  sw.return
}

// CHECK-LABEL: @dispatches
//       CHECK:   = sw.dispatch @kernel_on_tensors ins(%arg0 : f32) outs(%arg1 : tensor<4xf32>)
//  CHECK-SAME:     operations(%arg3) -> tensor<4xf32>
//       CHECK:   sw.dispatch @kernel_on_buffers outs(%arg2 : memref<4xf32>) operations(%arg3){{$}}
func.func @dispatches(%x: f32, %t: tensor<4xf32>, %m: memref<4xf32>, %n: index) {
  %r = sw.dispatch @kernel_on_tensors ins(%x : f32) outs(%t : tensor<4xf32>) operations(%n)
      -> tensor<4xf32>
  sw.dispatch @kernel_on_buffers outs(%m : memref<4xf32>) operations(%n)
  return
}

// CHECK-LABEL: @mma
//       CHECK:   sw.mma "avx.vpdpbusd" [8, 1, 1, 4] %arg0, %arg0, %arg1 {unsigned_rhs}
//  CHECK-SAME:     : vector<32xi8>, vector<32xi8>, vector<8xi32>
func.func @mma(%x: vector<32xi8>, %acc: vector<8xi32>) {
  %r = sw.mma "avx.vpdpbusd" [8, 1, 1, 4] %x, %x, %acc {unsigned_rhs}
      : vector<32xi8>, vector<32xi8>, vector<8xi32>
  return
}

// CHECK-LABEL: @buffers
//       CHECK:   sw.constant dense<[1, 2]> : tensor<2xi32> -> memref<2xi32>
//       CHECK:   %[[ALL:.+]] = sw.segment : memref<128xi8>
//       CHECK:   sw.segment global : memref<64xi8>
//       CHECK:   sw.view %[[ALL]] at 64 sizes(%arg0) : memref<128xi8> to memref<?x2xf32>
//       CHECK:   sw.result 1 sizes(%arg0) : memref<?xf32>
func.func @buffers(%n: index) {
  %constant = sw.constant dense<[1, 2]> : tensor<2xi32> -> memref<2xi32>
  %constants = sw.segment : memref<128xi8>
  %globals = sw.segment global : memref<64xi8>
  %view = sw.view %constants at 64 sizes(%n) : memref<128xi8> to memref<?x2xf32>
  %result = sw.result 1 sizes(%n) : memref<?xf32>
  return
}

// CHECK: sw.data at 64 = dense<[1, 2]> : tensor<2xi32>
// CHECK: sw.data global at 0 = dense<3> : tensor<i32>
// CHECK: sw.global @count = dense<7> : tensor<i32>
sw.data at 64 = dense<[1, 2]> : tensor<2xi32>
sw.data global at 0 = dense<3> : tensor<i32>
sw.global @count = dense<7> : tensor<i32>

// CHECK-LABEL: @globals
//       CHECK:   %[[NOW:.+]] = sw.global_load @count : tensor<i32>
//       CHECK:   sw.global_store @count = %[[NOW]] : tensor<i32>
//       CHECK:   sw.global_buffer @count : memref<i32>
func.func @globals() {
  %now = sw.global_load @count : tensor<i32>
  sw.global_store @count = %now : tensor<i32>
  %buffer = sw.global_buffer @count : memref<i32>
  return
}

// CHECK-LABEL: @checks
//       CHECK:   sw.assert %arg0, "size {}"(%arg1)
//       CHECK:   sw.expect_true %arg0, "wrong"
//       CHECK:   %[[HIDDEN:.+]] = sw.barrier %arg2 : tensor<?xf32>
//       CHECK:   sw.expect %[[HIDDEN]], %arg2 {absolute = 5.0{{.*}}} : tensor<?xf32>, tensor<?xf32>
//       CHECK:   sw.propagate %arg3
func.func @checks(%ok: i1, %n: index, %t: tensor<?xf32>, %status: i32) {
  sw.assert %ok, "size {}"(%n)
  sw.expect_true %ok, "wrong"
  %hidden = sw.barrier %t : tensor<?xf32>
  sw.expect %hidden, %t {absolute = 0.5} : tensor<?xf32>, tensor<?xf32>
  sw.propagate %status
  return
}
