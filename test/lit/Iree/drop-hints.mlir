// RUN: stepwell-opt %s --input-drop-hints --verify-diagnostics | FileCheck %s

// CHECK-NOT: iree
// CHECK-NOT: hal.
// CHECK-NOT: gpu.
module attributes {stream.affinity.default = #hal.device.affinity<@device>} {
  // CHECK-LABEL: func.func @only_the_first_schedule_is_noted(%arg0: tensor<4xf32> {other.kept})
  //  CHECK-SAME:   -> tensor<4xf32> {{[{]$}}
  //  CHECK-NEXT:   arith.negf %arg0 : tensor
  // expected-remark @+1 {{this translation_info is for one of IREE's pipelines}}
  func.func @only_the_first_schedule_is_noted(%t: tensor<4xf32> {iree.abi.name = "t", other.kept})
      -> (tensor<4xf32> {iree.abi.affinity = #hal.device.promise<@device>})
      attributes {iree.abi.stub, translation_info = #iree_codegen.translation_info<Custom>} {
    %r = arith.negf %t {lowering_config = #iree_cpu.lowering_config<distribution = [4]>}
        : tensor<4xf32>
    return %r : tensor<4xf32>
  }

  // CHECK-LABEL: @staging_is_dropped
  //  CHECK-NEXT:   %[[EMPTY:.+]] = tensor.empty()
  //  CHECK-NEXT:   scf.forall
  //  CHECK-NEXT:   }{{$}}
  //  CHECK-NEXT:   return %[[EMPTY]]
  func.func @staging_is_dropped() -> tensor<4xf32> {
    %local = memref.alloc() : memref<4xf32, 1>
    %t = bufferization.to_tensor %local restrict writable : memref<4xf32, 1> to tensor<4xf32>
    scf.forall (%i) in (2) {
      gpu.barrier
    } {mapping = [#iree_codegen.workgroup_mapping<x>]}
    memref.dealloc %local : memref<4xf32, 1>
    return %t : tensor<4xf32>
  }
}
