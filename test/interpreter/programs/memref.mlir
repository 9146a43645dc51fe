// The memref dialect, and bufferization's ops on buffers. printing.py gives the inputs.

!any = memref<?x?xi32, strided<[?, ?], offset: ?>>

func.func @views_of_views(%m: memref<4x6x5xi32>, %out: memref<2x3xi32>, %i1: index, %i2: index,
                          %i3: index) -> (index, index, index, i32) {
  %part = memref.subview %m[%i1, %i1, %i1] [%i3, 1, %i2] [%i1, 1, %i2] : memref<4x6x5xi32> to !any
  %turned = memref.transpose %part (i, j) -> (j, i) : !any to !any
  %unranked = memref.cast %turned : !any to memref<*xi32>
  %back = memref.cast %unranked : memref<*xi32> to !any
  memref.copy %back, %out : !any to memref<2x3xi32>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %back
      : !any -> memref<i32>, index, index, index, index, index
  %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [%sizes#1, %sizes#0],
      strides: [%strides#1, %strides#0] : memref<i32> to !any
  %value = memref.load %again[%i2, %i1] : !any
  %rank = memref.rank %unranked : memref<*xi32>
  return %offset, %strides#1, %rank, %value : index, index, index, i32
}

func.func @reshapes(%m: memref<4x3x4xi16>, %s: i16, %i1: index, %i2: index, %i8: index) -> i16 {
  %part = memref.subview %m[1, 1, 0] [2, 2, 4] [1, 1, 1]
      : memref<4x3x4xi16> to memref<2x2x4xi16, strided<[12, 4, 1], offset: 16>>
  %rows = memref.collapse_shape %part [[0], [1, 2]]
      : memref<2x2x4xi16, strided<[12, 4, 1], offset: 16>>
      into memref<2x8xi16, strided<[12, 1], offset: 16>>
  %split = memref.expand_shape %rows [[0], [1, 2]] output_shape [2, 4, 2]
      : memref<2x8xi16, strided<[12, 1], offset: 16>>
      into memref<2x4x2xi16, strided<[12, 2, 1], offset: 16>>
  memref.store %s, %split[%i1, %i2, %i1] : memref<2x4x2xi16, strided<[12, 2, 1], offset: 16>>
  %i0 = arith.constant 0 : index
  %i6 = arith.constant 6 : index
  %shape = memref.alloca() : memref<2xindex>
  memref.store %i6, %shape[%i0] : memref<2xindex>
  memref.store %i8, %shape[%i1] : memref<2xindex>
  %wide = memref.reshape %m(%shape) : (memref<4x3x4xi16>, memref<2xindex>) -> memref<?x?xi16>
  %0 = memref.load %wide[%i2, %i1] : memref<?x?xi16>
  return %0 : i16
}

func.func @bytes(%m: memref<32xi8>, %s: i32, %i1: index, %i2: index, %i8: index) -> i32 {
  %words = memref.view %m[%i8][%i2] : memref<32xi8> to memref<?x3xi32>
  %0 = memref.load %words[%i1, %i2] : memref<?x3xi32>
  memref.store %s, %words[%i1, %i1] : memref<?x3xi32>
  return %0 : i32
}

memref.global "private" constant @table : memref<2x2xi32> = dense<[[3, -1], [4, 15]]>
memref.global "private" @counter : memref<i32> = dense<9>

func.func @globals(%i1: index) -> i32 {
  %table = memref.get_global @table : memref<2x2xi32>
  %counter = memref.get_global @counter : memref<i32>
  %step = memref.load %table[%i1, %i1] : memref<2x2xi32>
  %old = memref.atomic_rmw addi %step, %counter[] : (i32, memref<i32>) -> i32
  %again = memref.get_global @counter : memref<i32>
  %0 = memref.load %again[] : memref<i32>
  return %0 : i32
}

func.func @atomics(%m: memref<4xi32>, %f: memref<2xf32>, %s: i32, %x: f32, %i0: index, %i1: index,
                   %i2: index, %i3: index) -> (i32, i32, i32, i32, f32) {
  %0 = memref.atomic_rmw minu %s, %m[%i0] : (i32, memref<4xi32>) -> i32
  %1 = memref.atomic_rmw assign %s, %m[%i1] : (i32, memref<4xi32>) -> i32
  %2 = memref.atomic_rmw maxs %s, %m[%i2] : (i32, memref<4xi32>) -> i32
  %3 = memref.generic_atomic_rmw %m[%i3] : memref<4xi32> {
  ^bb0(%current: i32):
    %next = arith.subi %s, %current : i32
    memref.atomic_yield %next : i32
  }
  %4 = memref.atomic_rmw addf %x, %f[%i1] : (f32, memref<2xf32>) -> f32
  return %0, %1, %2, %3, %4 : i32, i32, i32, i32, f32
}

func.func @lifetimes(%m: memref<4xi64>, %i3: index, %i9: index) -> (i64, index) {
  %first = bufferization.clone %m : memref<4xi64> to memref<4xi64>
  %grown = memref.realloc %first(%i9) : memref<4xi64> to memref<?xi64>
  %aligned = memref.assume_alignment %grown, 8 : memref<?xi64>
  memref.prefetch %aligned[%i9], read, locality<3>, data : memref<?xi64>
  %0 = memref.load %aligned[%i3] : memref<?xi64>
  %i0 = arith.constant 0 : index
  %1 = memref.dim %grown, %i0 : memref<?xi64>
  memref.dealloc %grown : memref<?xi64>
  return %0, %1 : i64, index
}

// One buffer is named twice and freed once; the other is retained through a view.
func.func @ownership(%s: i32, %i0: index) -> (i1, i1, i32) {
  %true = arith.constant true
  %a = memref.alloc() : memref<2xi32>
  %b = memref.alloc() : memref<2xi32>
  %c = memref.alloc() : memref<2xi32>
  %view = memref.subview %b[1] [1] [1] : memref<2xi32> to memref<1xi32, strided<[1], offset: 1>>
  %0:2 = bufferization.dealloc (%a, %b, %a : memref<2xi32>, memref<2xi32>, memref<2xi32>)
      if (%true, %true, %true)
      retain (%c, %view : memref<2xi32>, memref<1xi32, strided<[1], offset: 1>>)
  memref.store %s, %b[%i0] : memref<2xi32>
  %1 = memref.load %b[%i0] : memref<2xi32>
  return %0#0, %0#1, %1 : i1, i1, i32
}
