// The calls between a module's machine code and the runtime.
//
// Stored modules depend on every layout here. Entries may be appended to a table, with a new
// `kVersion`; none may be changed, moved or removed. The runtime runs any module whose version is
// at most its own. The compiler takes its offsets from this header.

#ifndef STEPWELL_RUNTIME_ABI_H
#define STEPWELL_RUNTIME_ABI_H

#include <cstdint>

namespace stepwell::abi {

inline constexpr uint32_t kVersion = 1;

/// Zero is success. Otherwise the cause is already recorded in the runtime, and the code that
/// sees it returns it at once. The runtime then frees whatever the call still holds.
using Status = int32_t;

//===--- Kernels on the CPU -------------------------------------------------------------------===//

struct KernelEnv;

/// One iteration of a kernel's grid. No other running workgroup of this grid has the same `worker`
/// (below `KernelEnv::workers`) or `scratch` (aligned to 64 bytes).
using Workgroup = Status (*)(const KernelEnv *env, const void *captures, int64_t index,
                             int64_t worker, void *scratch);

/// Runs once per dispatch, on one thread, and opens its grids through `env`. A binding is aligned
/// to its element type and no more.
using Kernel = Status (*)(const KernelEnv *env, void *const *bindings, const uint64_t *scalars);

struct KernelEnv {
  /// The most threads that `parallel` uses, the calling one included. At least 1.
  int64_t workers;
  /// The data caches that one core reaches. Never zero: the runtime supplies usual sizes where the
  /// system reports none.
  int64_t l1Bytes;
  int64_t l2Bytes;
  int64_t l3Bytes;

  /// Runs `workgroup` for each index below `count`, handed out in ascending order, and waits.
  /// A single workgroup runs on the calling thread. Workgroups do not call this.
  Status (*parallel)(const KernelEnv *env, Workgroup workgroup, const void *captures, int64_t count,
                     int64_t scratchBytes);
  /// Memory that all workgroups share until the kernel returns, aligned to 64 bytes; null on
  /// failure, and not null for zero bytes. Workgroups do not call this.
  void *(*sharedScratch)(const KernelEnv *env, int64_t bytes);
  /// As `HostTable::fail`. Any workgroup may call it; the first message is kept.
  Status (*fail)(const KernelEnv *env, const char *message, const int64_t *values, int64_t count);
};

//===--- Host code ----------------------------------------------------------------------------===//

/// One running call of an exported function.
struct Call;
/// Memory on the call's device.
struct Buffer;

struct Binding {
  Buffer *buffer;
  int64_t byteOffset;
};

/// A tensor as `HostTable::expect` sees it.
struct TensorRef {
  Binding binding;
  const int64_t *shape;
};

/// What a `check` op asks of two tensors.
struct Expectation {
  /// "file:line:column", for the report.
  const char *location;
  /// An `sw_element_type`.
  int64_t elementType;
  int64_t rank;
  /// If set, shapes and bytes must be equal. Otherwise shapes must, and an element `a` matches `b`
  /// if they are equal, both NaN, or `b` is finite and |a - b| <= absolute + relative * |b|.
  int64_t exact;
  double absolute;
  double relative;
};

/// Commands (`dispatch`, `copy`) are recorded, and take effect in order, at the latest when host
/// code reads memory or returns. Pointers passed in need only live until the entry returns.
/// An entry that returns a buffer returns null on failure.
struct HostTable {
  /// Memory for a dense tensor. Fails on a negative size, on overflow and when memory runs out.
  Buffer *(*allocate)(Call *call, int64_t elementBytes, int64_t rank, const int64_t *shape);
  /// Gives up a buffer from `allocate`. Commands already recorded may still use it.
  void (*release)(Call *call, Buffer *buffer);
  /// The memory of tensor result `index`: the caller's, if it gave any, else new. It overlaps no
  /// argument and no other result. Called once for each tensor result.
  Buffer *(*tensorResult)(Call *call, int64_t index, const int64_t *shape);
  void (*scalarResult)(Call *call, int64_t index, uint64_t bits);
  /// A segment of the variant's constants, read-only: its blob, or one of its late constants.
  Buffer *(*constants)(Call *call, int64_t segment);
  /// The context's own copy of the variant's globals.
  Buffer *(*globals)(Call *call);

  /// `operations` counts the arithmetic that the kernel does, for rates; a multiply-add is two.
  Status (*dispatch)(Call *call, int64_t kernel, const Binding *bindings, int64_t bindingCount,
                     const uint64_t *scalars, int64_t scalarCount, int64_t operations);
  /// The two ranges do not overlap.
  Status (*copy)(Call *call, const Binding *source, const Binding *target, int64_t bytes);
  /// Waits for the commands so far, then copies to host memory.
  Status (*read)(Call *call, const Binding *source, void *target, int64_t bytes);

  /// Waits for the commands so far, then compares. A mismatch is recorded and returns zero: the
  /// function goes on, and the call fails when it ends.
  Status (*expect)(Call *call, const Expectation *expectation, const TensorRef *actual,
                   const TensorRef *expected);
  /// Records a mismatch that host code found by itself.
  void (*mismatch)(Call *call, const char *message);
  /// Records an error and returns a status that is not zero. Each "{}" in `message` stands for the
  /// next of `values`.
  Status (*fail)(Call *call, const char *message, const int64_t *values, int64_t count);
};

/// An exported function. `arguments` holds, in order: for a tensor its `Buffer *` and then each of
/// its dynamic sizes; for a scalar its bits, in the low end of the word.
using Function = Status (*)(const HostTable *table, Call *call, const uint64_t *arguments);

/// The two symbols that a variant's shared object exports: an array of `Function` in the order of
/// the module's signatures, and an array of `Kernel` that `HostTable::dispatch` indexes.
inline constexpr char kFunctionsSymbol[] = "stepwell_functions";
inline constexpr char kKernelsSymbol[] = "stepwell_kernels";

} // namespace stepwell::abi

#endif // STEPWELL_RUNTIME_ABI_H
