// RUN: stepwell-opt %s --input-untile | FileCheck %s

// CHECK-LABEL: @parallel_and_reduction_loops
//   CHECK-NOT:   scf.for
//       CHECK:   linalg.matvec ins(%{{.+}} : tensor<10x16xf32>, tensor<16xf32>)
//  CHECK-SAME:     -> tensor<10xf32>
func.func @parallel_and_reduction_loops(%a: tensor<10x16xf32>, %x: tensor<16xf32>,
                                        %y: tensor<10xf32>) -> tensor<10xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %r = scf.for %tile = %c0 to %c2 step %c1 iter_args(%out = %y) -> tensor<10xf32> {
    %i = affine.apply affine_map<(d0) -> (d0 * 5)>(%tile)
    %start = tensor.extract_slice %out[%i] [5] [1] : tensor<10xf32> to tensor<5xf32>
    %sum = scf.for %k = %c0 to %c16 step %c8 iter_args(%acc = %start) -> tensor<5xf32> {
      %rows = tensor.extract_slice %a[%i, %k] [5, 8] [1, 1] : tensor<10x16xf32> to tensor<5x8xf32>
      %part = tensor.extract_slice %x[%k] [8] [1] : tensor<16xf32> to tensor<8xf32>
      %next = linalg.matvec ins(%rows, %part : tensor<5x8xf32>, tensor<8xf32>)
                            outs(%acc : tensor<5xf32>) -> tensor<5xf32>
      scf.yield %next : tensor<5xf32>
    }
    %new = tensor.insert_slice %sum into %out[%i] [5] [1] : tensor<5xf32> into tensor<10xf32>
    scf.yield %new : tensor<10xf32>
  }
  return %r : tensor<10xf32>
}

// CHECK-LABEL: @tile_that_reads_the_one_before_stays
//       CHECK:   scf.for
func.func @tile_that_reads_the_one_before_stays(%t: tensor<12xf32>) -> tensor<12xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %c8 step %c4 iter_args(%out = %t) -> tensor<12xf32> {
    %next = arith.addi %i, %c4 : index
    %x = tensor.extract_slice %out[%i] [4] [1] : tensor<12xf32> to tensor<4xf32>
    %new = tensor.insert_slice %x into %out[%next] [4] [1] : tensor<4xf32> into tensor<12xf32>
    scf.yield %new : tensor<12xf32>
  }
  return %r : tensor<12xf32>
}
