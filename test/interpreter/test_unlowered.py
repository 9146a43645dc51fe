"""The ops and forms that upstream cannot run, against NumPy."""

import numpy as np
import pytest

RNG = np.random.default_rng(7)


def draw(*shape):
    return RNG.integers(-(2**31), 2**31, shape, np.int32)


@pytest.fixture
def interpret(stepwell, tmp_path):
    def run(program, inputs, result_count):
        flags = []
        for number, array in enumerate(inputs):
            np.save(tmp_path / f"in{number}.npy", array)
            flags.append(f"--input=@{tmp_path}/in{number}.npy")
        outputs = [tmp_path / f"out{number}.npy" for number in range(result_count)]
        flags += [f"--output=@{path}" for path in outputs]
        stepwell("run", "-", "--device=reference", *flags, input=program)
        return [np.load(path).tolist() for path in outputs]

    return run


def test_gather_scatter_and_bitcast_of_tensors(interpret):
    program = """
    func.func @main(%t: tensor<3x4x5xi32>, %at: tensor<2x2x2xi32>, %new: tensor<2x2x1x4x1xi32>)
        -> (tensor<2x2x4xi32>, tensor<3x4x5xi32>, tensor<2xf32>) {
      %0 = tensor.gather %t[%at] gather_dims([0, 2])
          : (tensor<3x4x5xi32>, tensor<2x2x2xi32>) -> tensor<2x2x4xi32>
      %1 = tensor.scatter %new into %t[%at] scatter_dims([0, 2]) unique
          : (tensor<2x2x1x4x1xi32>, tensor<3x4x5xi32>, tensor<2x2x2xi32>) -> tensor<3x4x5xi32>
      %bits = arith.constant dense<[0x3FC00000, 0x42280000]> : tensor<2xi32>
      %2 = tensor.bitcast %bits : tensor<2xi32> to tensor<2xf32>
      return %0, %1, %2 : tensor<2x2x4xi32>, tensor<3x4x5xi32>, tensor<2xf32>
    }"""
    whole, new = draw(3, 4, 5), draw(2, 2, 1, 4, 1)
    at = np.array([[[2, 4], [0, 1]], [[2, 0], [1, 4]]], np.int32)
    updated = whole.copy()
    updated[at[..., 0], :, at[..., 1]] = new.reshape(2, 2, 4)
    gathered = whole[at[..., 0], :, at[..., 1]]
    assert interpret(program, [whole, at, new], 3) == [
        gathered.tolist(),
        updated.tolist(),
        [1.5, 42],
    ]


def test_a_gather_counts_a_slice_of_a_tensor_in_row_major_order(interpret):
    program = """
    func.func @main(%t: tensor<4x6xi32>, %at: vector<2x3xi32>) -> vector<2x3xi32> {
      %c1 = arith.constant 1 : index
      %part = tensor.extract_slice %t[1, 0] [3, 3] [1, 2] : tensor<4x6xi32> to tensor<3x3xi32>
      %all = vector.constant_mask [2, 3] : vector<2x3xi1>
      %0 = vector.gather %part[%c1, %c1] [%at], %all, %at
          : tensor<3x3xi32>, vector<2x3xi32>, vector<2x3xi1>, vector<2x3xi32> into vector<2x3xi32>
      return %0 : vector<2x3xi32>
    }"""
    whole, at = draw(4, 6), np.array([[-4, 4, 0], [2, -2, 3]], np.int32)
    assert interpret(program, [whole, at], 1) == [whole[1:, ::2].ravel()[4 + at].tolist()]


def test_a_masked_read_passes_lanes_through_in_the_vectors_order(interpret):
    program = """
    func.func @main(%t: tensor<2x3xi32>, %mask: vector<2x3xi1>, %rest: vector<3x2xi32>)
        -> vector<3x2xi32> {
      %c0 = arith.constant 0 : index
      %pad = ub.poison : i32
      %0 = vector.mask %mask, %rest {
        vector.transfer_read %t[%c0, %c0], %pad {permutation_map = affine_map<(i, j) -> (j, i)>}
            : tensor<2x3xi32>, vector<3x2xi32>
      } : vector<2x3xi1> -> vector<3x2xi32>
      return %0 : vector<3x2xi32>
    }"""
    whole, mask, rest = draw(2, 3), np.array([[1, 1, 0], [0, 1, 0]], bool), draw(3, 2)
    assert interpret(program, [whole, mask, rest], 1) == [np.where(mask.T, whole.T, rest).tolist()]


def test_rows_of_loads_and_transfers_of_vector_elements(interpret):
    program = """
    func.func @main(%m: memref<4x5xi32>, %pad: vector<3xi32>) -> vector<3x3xi32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %rows = memref.alloca() : memref<3xvector<3xi32>>
      %v = vector.load %m[%c1, %c1] : memref<4x5xi32>, vector<3x3xi32>
      vector.transfer_write %v, %rows[%c0] : vector<3x3xi32>, memref<3xvector<3xi32>>
      %0 = vector.transfer_read %rows[%c1], %pad : memref<3xvector<3xi32>>, vector<3x3xi32>
      return %0 : vector<3x3xi32>
    }"""
    whole, pad = draw(4, 5), draw(3)
    assert interpret(program, [whole, pad], 1) == [[*whole[2:, 1:4].tolist(), pad.tolist()]]


def test_layouts_and_a_strided_dma(interpret):
    program = """
    !strided = memref<2x3xi32, affine_map<(i, j)[s] -> (i + j * s + 1)>>
    !tiled = memref<2x3xi32, affine_map<(i, j) -> (j floordiv 2, i, j mod 2)>, 1>
    func.func @main(%m: memref<4x5xi32>) -> (tensor<2x3xi32>, tensor<2x3xi32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %c5 = arith.constant 5 : index
      %c6 = arith.constant 6 : index
      %fast = memref.alloc() : memref<2x3xi32, 1>
      %tag = memref.alloc() : memref<1xi32>
      memref.dma_start %m[%c1, %c1], %fast[%c0, %c0], %c6, %tag[%c0], %c5, %c3
          : memref<4x5xi32>, memref<2x3xi32, 1>, memref<1xi32>
      memref.dma_wait %tag[%c0], %c6 : memref<1xi32>
      %tiled = memref.alloc() : !tiled
      %strided = memref.alloc()[%c5] : !strided
      memref.copy %fast, %tiled : memref<2x3xi32, 1> to !tiled
      memref.copy %tiled, %strided : !tiled to !strided
      %same = memref.reinterpret_cast %strided to offset: [1], sizes: [2, 3], strides: [1, 5]
          : !strided to memref<2x3xi32, strided<[1, 5], offset: 1>>
      %0 = bufferization.to_tensor %same
          : memref<2x3xi32, strided<[1, 5], offset: 1>> to tensor<2x3xi32>
      %zeros = arith.constant dense<0> : tensor<2x3xi32>
      bufferization.materialize_in_destination %zeros in writable %strided
          : (tensor<2x3xi32>, !strided) -> ()
      %1 = bufferization.to_tensor %strided : !strided to tensor<2x3xi32>
      return %0, %1 : tensor<2x3xi32>, tensor<2x3xi32>
    }"""
    whole = draw(4, 5)
    assert interpret(program, [whole], 2) == [whole[1:3, 1:4].tolist(), [[0] * 3] * 2]
