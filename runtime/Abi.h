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
/// sees it returns. The runtime then frees whatever the call still holds.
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

  /// Runs `workgroup` for each index below `count`, in any order, and waits.
  /// A single workgroup runs on the calling thread. Workgroups do not call this.
  Status (*parallel)(const KernelEnv *env, Workgroup workgroup, const void *captures, int64_t count,
                     int64_t scratchBytes);
  /// Memory that all workgroups share until the kernel returns, aligned to 64 bytes; null on
  /// failure, and not null for zero bytes. Workgroups do not call this.
  void *(*sharedScratch)(const KernelEnv *env, int64_t bytes);
  /// Records an error and returns a status that is not zero. Each "{}" in `message` stands for the
  /// next of `values`. Any workgroup may call it; the first message is kept.
  Status (*fail)(const KernelEnv *env, const char *message, const int64_t *values, int64_t count);

  /// Loads an NPU's array with a design, as `--emit=aie` writes it, runs its sequence on `buffers`,
  /// and waits. Only a variant for the device "npu" calls this.
  Status (*runDesign)(const KernelEnv *env, const char *design, void *const *buffers,
                      int64_t count);
};

//===--- Kernels on a GPU ---------------------------------------------------------------------===//

// Such a kernel is still a function for the host. It runs when its dispatch is submitted, works out
// its grids, and launches a shader for each.

/// A binding or scratch, in the driver's own terms.
struct GpuMemory;

struct LaunchBuffer {
  GpuMemory *memory;
  /// How many the shader may touch, from the first. It may read on to the end of a 4-byte word.
  int64_t bytes;
  int64_t isWritten;
};

/// A CUDA or HIP shader has these parameters: a `CUtensorMap` for each of its tensor maps, a
/// pointer for each buffer, one to its record if it has that, and then as 32 bits each the number
/// of the first workgroup of this part of the grid and its own words. They take at most this many
/// bytes.
inline constexpr int64_t kMostParameterBytes = 4096;

/// A Vulkan shader gets a list of 32-bit words: the number of the first workgroup of this part of
/// the grid, each buffer's distance in bytes from the start of its descriptor, and then its own
/// words. The first `kPushedWords` are push constants. Any later word i is word i of its record.
inline constexpr int64_t kPushedWords = 32;

/// A record is memory for one launch alone. It starts as zeros, but for those later words.
enum RecordWord : int64_t {
  /// Not zero if a check has failed. The thread that made it so has written the words below.
  kRecordHasFailed,
  /// Indexes `Shader::messages`.
  kRecordMessage,
  /// The message's values: 64 bits each, low word first, up to `kPushedWords`.
  kRecordValues,
};

/// A buffer as a dense array of batches, rows and columns, from which Hopper's TMA copies tiles of
/// `tileRows` rows of 128 bytes, with the 128-byte swizzle and zeros outside.
struct TensorMap {
  int64_t buffer;
  int64_t elementBytes;
  int64_t tileRows;
  /// Which of the shader's own words give the three sizes. None is zero.
  int64_t sizeWords[3];
};

struct Shader {
  const char *name;
  /// SPIR-V 1.3, PTX with a NUL after it, or an AMD code object, with an entry point of that name.
  /// Shaders may share it. Null past the last shader.
  const uint32_t *code;
  int64_t codeBytes;
  int64_t bufferCount;
  /// On Vulkan, buffer i is in descriptor min(i, slotCount - 1) of set 0, so the last may hold
  /// several. The distance of each is a multiple of 16 if its binding's offset is.
  int64_t slotCount;
  /// On Vulkan, descriptor `slotCount` is its record.
  int64_t hasRecord;
  int64_t ownWordCount;
  const char *const *messages;
  /// In a workgroup, all along x.
  int64_t threads;
  /// The shared memory that a launch must ask for, beyond what the code declares.
  int64_t dynamicSharedBytes;
  const TensorMap *tensorMaps;
  int64_t tensorMapCount;
  /// On Vulkan, the size that all its subgroups must have. Zero if any will do.
  int64_t exactSubgroup;
};

struct LaunchEnv {
  /// Runs `workgroups` of a shader, if that is positive. Launches of one kernel run in order.
  Status (*launch)(const LaunchEnv *env, int64_t shader, int64_t workgroups,
                   const LaunchBuffer *buffers, const uint32_t *ownWords);
  /// Memory for this kernel's launches. Null on failure, and not null for zero bytes.
  GpuMemory *(*scratch)(const LaunchEnv *env, int64_t bytes);
  /// As in `KernelEnv`.
  Status (*fail)(const LaunchEnv *env, const char *message, const int64_t *values, int64_t count);
};

using GpuKernel = Status (*)(const LaunchEnv *env, GpuMemory *const *bindings,
                             const uint64_t *scalars);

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

/// What `HostTable::record` takes is constant data: a list of 64-bit words, in which each opcode is
/// followed by the words that are named here. Those after the semicolon are operands. A binding is
/// two: a `Buffer *` and a byte offset.
///
/// Commands (`Dispatch`, `Copy`) run at the latest when the host waits or returns, and in any order
/// unless a `Fence` parts them.
enum class Opcode : int64_t {
  End,
  /// Kernel, count of bindings, count of scalars; operations, the bindings, the scalars.
  /// `operations` counts the arithmetic that the kernel does, for rates; a multiply-add is two.
  Dispatch,
  /// ; source binding, target binding, bytes. The two ranges do not overlap.
  Copy,
  Fence,
  /// Blocks until the commands so far have finished.
  Wait,
  /// Count of values, count of words in the message, the message with a NUL; condition, the values.
  /// Fails if the condition is zero. Each "{}" in the message stands for the next value.
  Check,
  /// Slot, count of tensors, and then for each: birth, death, element type, rank; its shape.
  /// Allocates one buffer, in which tensors whose lives do not meet may overlap. The slot receives
  /// it, and the slots after it the tensors' offsets.
  Arena,
  /// What a profile says of the next `Dispatch`. Count of the words that follow; the kernel's name
  /// and the place in the source, each as `Check` has its message; count of tensors, and then for
  /// each: whether the kernel touches only a part of it, element type, rank; its shape.
  Describe,
};

/// An operand is a number that fits 63 bits, or the word in a slot.
constexpr int64_t immediateOperand(int64_t number) { return number * 2; }
constexpr int64_t slotOperand(int64_t slot) { return slot * 2 + 1; }

/// Pointers passed in need only live until the entry returns. An entry that returns a pointer
/// returns null on failure. After one failure every entry fails, and looks at no buffer, so host
/// code need not test each.
struct HostTable {
  /// The call's slots, which are words that operands can name. Called at most once.
  int64_t *(*slots)(Call *call, int64_t count);
  /// Goes through `list` up to its `End`.
  Status (*record)(Call *call, const int64_t *list);

  /// Memory for a dense tensor of an `sw_element_type`. Fails on a negative size, on overflow and
  /// when memory runs out.
  Buffer *(*allocate)(Call *call, int64_t elementType, int64_t rank, const int64_t *shape);
  /// Gives up a buffer from `allocate` or an `Arena`. Commands already recorded may still use it.
  void (*release)(Call *call, Buffer *buffer);
  /// The memory of tensor result `index`: the caller's, if it gave any, else new. It overlaps no
  /// argument and no other result. Called once for each tensor result.
  Buffer *(*tensorResult)(Call *call, int64_t index, const int64_t *shape);
  void (*scalarResult)(Call *call, int64_t index, uint64_t bits);
  /// A segment of the variant's constants, read-only: its blob, or one of its late constants.
  Buffer *(*constants)(Call *call, int64_t segment);
  /// The context's own copy of the variant's globals.
  Buffer *(*globals)(Call *call);

  /// Copies to host memory at once. No unfinished command may write these bytes.
  Status (*read)(Call *call, const Binding *source, void *target, int64_t bytes);

  /// Waits for the commands so far, then compares. A mismatch is recorded and returns zero: the
  /// function goes on, and the call fails when it ends.
  Status (*expect)(Call *call, const Expectation *expectation, const TensorRef *actual,
                   const TensorRef *expected);
  /// Records a mismatch that host code found by itself.
  void (*mismatch)(Call *call, const char *message);
};

/// An exported function. `arguments` holds, in order: for a tensor its `Buffer *` and then each of
/// its dynamic sizes; for a scalar its bits, in the low end of the word.
using Function = Status (*)(const HostTable *table, Call *call, const uint64_t *arguments);

/// The two symbols that a variant's shared object exports: an array of `Function` in the order of
/// the module's signatures, and an array of `Kernel` that `Opcode::Dispatch` indexes.
inline constexpr char kFunctionsSymbol[] = "stepwell_functions";
inline constexpr char kKernelsSymbol[] = "stepwell_kernels";
/// For a GPU those are `GpuKernel`, and it also exports this array of `Shader`.
inline constexpr char kShadersSymbol[] = "stepwell_shaders";

} // namespace stepwell::abi

#endif // STEPWELL_RUNTIME_ABI_H
