// The limits and the rates of the Ryzen AI NPUs. The compiler has a table of its own, so that a
// mistake in one shows against the other.

#ifndef STEPWELL_SIMULATOR_NPU_CHIP_H
#define STEPWELL_SIMULATOR_NPU_CHIP_H

#include "mlir/IR/Types.h"

#include <optional>

namespace stepwell::sim::npu {

/// Lengths and strides count words of 32 bits.
struct TileLimits {
  llvm::StringRef name;
  int64_t memoryBytes;
  /// In each direction.
  int64_t channels;
  int64_t descriptors;
  /// Whether even channels use the lower half of the descriptors, and odd ones the upper.
  bool splitsDescriptors = false;
  int64_t locks;
  int64_t dimensions;
  int64_t largestSize;
  int64_t largestStride;
  int64_t longestLength;
  bool canPad = false;
  /// The outputs of its switch. Those of a neighbour's inputs are no fewer.
  int64_t northPorts;
  int64_t southPorts;
  int64_t sidewaysPorts;
};

// From AMD's manual AM020 and its driver, aie-rt. Both chips have the same.
inline constexpr TileLimits kShimTile = {.name = "shim tile",
                                         .memoryBytes = 0,
                                         .channels = 2,
                                         .descriptors = 16,
                                         .locks = 16,
                                         .dimensions = 3,
                                         .largestSize = 1023,
                                         .largestStride = 1 << 20,
                                         .longestLength = (int64_t{1} << 32) - 1,
                                         .northPorts = 6,
                                         .southPorts = 6,
                                         .sidewaysPorts = 4};
inline constexpr TileLimits kMemoryTile = {.name = "memory tile",
                                           .memoryBytes = 512 << 10,
                                           .channels = 6,
                                           .descriptors = 48,
                                           .splitsDescriptors = true,
                                           .locks = 64,
                                           .dimensions = 4,
                                           .largestSize = 1023,
                                           .largestStride = 1 << 17,
                                           .longestLength = (1 << 17) - 1,
                                           .canPad = true,
                                           .northPorts = 6,
                                           .southPorts = 4,
                                           .sidewaysPorts = 0};
inline constexpr TileLimits kCoreTile = {.name = "core tile",
                                         .memoryBytes = 64 << 10,
                                         .channels = 2,
                                         .descriptors = 16,
                                         .locks = 16,
                                         .dimensions = 3,
                                         .largestSize = 255,
                                         .largestStride = 1 << 13,
                                         .longestLength = (1 << 14) - 1,
                                         .northPorts = 6,
                                         .southPorts = 4,
                                         .sidewaysPorts = 4};

inline constexpr int64_t kShimRow = 0;
inline constexpr int64_t kMemoryRow = 1;
inline constexpr int64_t kFirstCoreRow = 2;
inline constexpr int64_t kRows = 6;

inline constexpr int64_t kWordBytes = 4;
inline constexpr int64_t kLargestLockValue = 63;
inline constexpr int64_t kMostIterations = 64;
inline constexpr int64_t kMostRuns = 256;
/// The tasks that can wait behind the one that a channel is running.
inline constexpr size_t kQueueDepth = 4;
/// What a stream holds for each receiver.
inline constexpr int64_t kStreamWords = 8;
inline constexpr int64_t kPacketIds = 32;
/// Before and after a dimension, from the innermost on.
inline constexpr int64_t kMostPadding[] = {63, 31, 15};
inline constexpr int64_t kDefaultStackBytes = 1024;
/// The channels of a memory tile that also reach its two neighbours.
inline constexpr int64_t kFarChannels = 4;

inline constexpr int64_t kVectorBits = 512;
inline constexpr int64_t kAccessBits = 256;
inline constexpr double kLoadsPerCycle = 2;

// AMD documents none of these three.
/// To fill and drain the pipeline of a loop of vector code.
inline constexpr int64_t kVectorLoopCycles = 12;
/// For a channel to load a descriptor, and for a core to use a lock.
inline constexpr int64_t kLockCycles = 1;
/// For the controller to fill a descriptor, queue a task or write a word.
inline constexpr int64_t kControllerCycles = 16;

/// Multiply-adds in a cycle of one core.
struct MacRate {
  bool isFloat;
  /// The most that the wider and the narrower operand may have.
  unsigned wideBits;
  unsigned narrowBits;
  double peak;
  /// The best that has been published for a whole kernel, with results of 32 bits and with results
  /// as narrow as the operands. Zero if nothing has.
  double measured = 0;
  double measuredNarrow = 0;
};

struct Chip {
  /// By its name in `aie.device`.
  static std::optional<Chip> find(llvm::StringRef name);

  MacRate getRate(mlir::Type lhs, mlir::Type rhs) const;
  int64_t countCores() const { return columns * (kRows - kFirstCoreRow); }

  llvm::StringRef family;
  int64_t columns;
  double gigahertz;
  double hostGigabytesPerSecond;
  /// The first that fits is taken.
  llvm::ArrayRef<MacRate> rates;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_CHIP_H
