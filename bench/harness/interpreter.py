"""The interpreter's workloads: one matmul as scalar code, as a structured op and as vector code."""

from dataclasses import dataclass
from string import Template

from .matmul import Matmul
from .results import CONTRACTION, SCALAR, VECTOR

# The inner loop holds four ops besides its terminator.
SCALAR_OPS_PER_PRODUCT = 4
SCALAR_LOOPS = """
scf.for %i = %c0 to %n step %c1 {
  scf.for %j = %c0 to %n step %c1 {
    %sum = scf.for %k = %c0 to %n step %c1 iter_args(%acc = %zero) -> f32 {
      %x = memref.load %lhs[%i, %k] : $memref
      %y = memref.load %rhs[%k, %j] : $memref
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %acc, %product : f32
      scf.yield %next : f32
    }
    memref.store %sum, %out[%i, %j] : $memref
  }
}
"""
AFFINE_LOOPS = """
affine.for %i = 0 to $size {
  affine.for %j = 0 to $size {
    %sum = affine.for %k = 0 to $size iter_args(%acc = %zero) -> f32 {
      %x = affine.load %lhs[%i, %k] : $memref
      %y = affine.load %rhs[%k, $size - 1 - %j] : $memref
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %acc, %product : f32
      affine.yield %next : f32
    }
    affine.store %sum, %out[%i, $size - 1 - %j] : $memref
  }
}
"""
FMA_LOOPS = """
%zeros = vector.broadcast %zero : f32 to vector<8xf32>
scf.for %i = %c0 to %n step %c1 {
  scf.for %j = %c0 to %n step %c8 {
    %sums = scf.for %k = %c0 to %n step %c1 iter_args(%acc = %zeros) -> vector<8xf32> {
      %x = memref.load %lhs[%i, %k] : $memref
      %xs = vector.broadcast %x : f32 to vector<8xf32>
      %ys = vector.load %rhs[%k, %j] : $memref, vector<8xf32>
      %next = vector.fma %xs, %ys, %acc : vector<8xf32>
      scf.yield %next : vector<8xf32>
    }
    vector.store %sums, %out[%i, %j] : $memref, vector<8xf32>
  }
}
"""
# As upstream's tiling and vectorization leave it, with nothing hoisted or folded.
CONTRACT_LOOPS = """
%zeros = tensor.splat %zero : $tensor
%c = scf.for %i = %c0 to %n step %c4 iter_args(%rows = %zeros) -> $tensor {
  %row = scf.for %j = %c0 to %n step %c4 iter_args(%tiles = %rows) -> $tensor {
    %tile = scf.for %k = %c0 to %n step %c4 iter_args(%acc = %tiles) -> $tensor {
      %p = tensor.extract_slice %a[%i, %k] [4, 4] [1, 1] : $tensor to tensor<4x4xf32>
      %q = tensor.extract_slice %b[%k, %j] [4, 4] [1, 1] : $tensor to tensor<4x4xf32>
      %r = tensor.extract_slice %acc[%i, %j] [4, 4] [1, 1] : $tensor to tensor<4x4xf32>
      %x = vector.transfer_read %p[%c0, %c0], %zero : tensor<4x4xf32>, vector<4x4xf32>
      %y = vector.transfer_read %q[%c0, %c0], %zero : tensor<4x4xf32>, vector<4x4xf32>
      %z = vector.transfer_read %r[%c0, %c0], %zero : tensor<4x4xf32>, vector<4x4xf32>
      %sum = vector.contract {
        indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                         affine_map<(m, n, k) -> (m, n)>],
        iterator_types = ["parallel", "parallel", "reduction"]}
        %x, %y, %z : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
      %s = vector.transfer_write %sum, %r[%c0, %c0] : vector<4x4xf32>, tensor<4x4xf32>
      %next = tensor.insert_slice %s into %acc[%i, %j] [4, 4] [1, 1] : tensor<4x4xf32> into $tensor
      scf.yield %next : $tensor
    }
    scf.yield %tile : $tensor
  }
  scf.yield %row : $tensor
}
"""
FUNCTION = """
func.func @main(%a: $tensor, %b: $tensor) -> $tensor {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %n = arith.constant $size : index
  %zero = arith.constant 0.0 : f32
  {}
  return %c : $tensor
}}
"""
ON_BUFFERS = """
%lhs = bufferization.to_buffer %a read_only : $tensor to $memref
%rhs = bufferization.to_buffer %b read_only : $tensor to $memref
%out = memref.alloc() : $memref
{}
%c = bufferization.to_tensor %out : $memref to $tensor
"""


@dataclass(frozen=True)
class WrittenMatmul(Matmul):
    """A square f32 matmul whose loops are written out."""

    form: str = ""
    body: str = ""

    @property
    def name(self) -> str:
        return f"{super().name}, {self.form}"

    def program(self) -> str:
        return Template(FUNCTION.format(self.body)).substitute(
            size=self.n, tensor=self.result.mlir(), memref=f"memref<{self.result}>"
        )


def _written(form: str, body: str) -> Matmul:
    return WrittenMatmul(256, 256, 256, form=form, body=body)


# By the bar that judges them.
WORKLOADS = {
    SCALAR: [
        _written("scf loops", ON_BUFFERS.format(SCALAR_LOOPS)),
        _written("affine loops", ON_BUFFERS.format(AFFINE_LOOPS)),
    ],
    CONTRACTION: [Matmul(1024, 1024, 1024, types) for types in ("f32", "i8", "f16")],
    VECTOR: [
        _written("8-lane fma on memrefs", ON_BUFFERS.format(FMA_LOOPS)),
        _written("4x4x4 contract on slices of tensors", CONTRACT_LOOPS),
    ],
}
