// A matmul of bytes, which an NPU's array runs whole: see docs/npu.md.
func.func @matmul(%a: tensor<256x512xi8>, %b: tensor<512x256xi8>) -> tensor<256x256xi32> {
  %zeros = arith.constant dense<0> : tensor<256x256xi32>
  %c = linalg.matmul ins(%a, %b : tensor<256x512xi8>, tensor<512x256xi8>)
                     outs(%zeros : tensor<256x256xi32>) -> tensor<256x256xi32>
  return %c : tensor<256x256xi32>
}
