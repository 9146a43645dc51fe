// A design as the chip holds it: tiles with their buffers, locks, channels and descriptors. FIFOs
// leave nothing else behind but the ends that cores use.

#ifndef STEPWELL_SIMULATOR_NPU_DESIGN_H
#define STEPWELL_SIMULATOR_NPU_DESIGN_H

#include "simulator/Npu/Channel.h"
#include "simulator/Npu/Context.h"

#include "llvm/ADT/StringMap.h"

namespace stepwell::sim::npu {

/// What a core has of a FIFO.
struct FifoEnd {
  /// With its `@`.
  std::string name;
  bool isProducer;
  std::vector<Array> objects;
  /// Null if the FIFO has no locks.
  Lock *toAcquire;
  Lock *toRelease;
  /// The oldest object that is held, or else the next to be.
  int64_t first = 0;
  int64_t held = 0;
};

/// One of a tile's descriptors.
struct DescriptorSlot {
  /// What was last written to it.
  std::shared_ptr<Chain> chain;
  size_t position = 0;
  /// Whether a compiler that chooses ids would pass over it.
  bool isTaken = false;
};

struct Tile {
  Tile(int64_t column, int64_t row);

  /// Such as "core tile (0, 2)".
  std::string describe() const;
  bool isShim() const { return row == kShimRow; }
  bool isCore() const { return row >= kFirstCoreRow; }
  /// Whether its core can use the memory and the locks of `other`.
  bool reaches(const Tile &other) const;
  /// The ids of the descriptors that a channel can use: the first, and one past the last.
  std::pair<int64_t, int64_t> getDescriptorRange(const Channel &channel) const;

  const int64_t column;
  const int64_t row;
  const TileLimits &limits;
  /// By whether they send, and their index.
  std::map<std::pair<bool, int64_t>, Channel> channels;
  std::map<int64_t, Lock *> locksById;
  std::vector<DescriptorSlot> slots;
  std::deque<FifoEnd> fifoEnds;
  /// Its `aie.core`, if it has one.
  Operation *core = nullptr;
  TileCounters counters;

  /// What the design asks of it, and the op that first asked for too much.
  struct Need {
    int64_t amount = 0;
    Operation *excess = nullptr;
    void add(int64_t more, int64_t limit, Operation *op);
  };
  Need bytes;
  Need locks;
  /// For even channels and odd ones, if they are split.
  Need descriptors[2];
};

/// A name for a shim's channel.
struct Allocation {
  Channel *channel;
  /// The `#aie.packet_info` of its transfers. It may be null.
  Attribute packet = nullptr;
};

/// A stream that needs a way through the switches.
struct Net {
  Operation *op;
  Tile *source;
  SmallVector<Tile *> targets;
  bool isPacket = false;
};

class Design {
public:
  /// Reads an `aie.device`, and throws unless it fits its chip. Its static DMAs are then due.
  Design(Operation *device, Context &context);

  /// These throw, and blame `user`, if there is no such thing.
  Tile &getTile(int64_t column, int64_t row, Operation *user);
  Tile &getTile(Value tile, Operation *user);
  Channel &getChannel(Tile &tile, bool isSender, int64_t index, Operation *user);
  Lock &getLock(Value lock, Operation *user);
  Lock &getLock(Tile &tile, int64_t id, Operation *user);
  const Allocation &getAllocation(StringRef name, Operation *user) const;

  /// If the tile has no room, that is noted for `checkLimits`, and the array has no memory.
  Array addBuffer(Tile &tile, Type type, Attribute contents, Operation *op);
  /// It does not count against the tile's limit.
  Lock &addLock(Tile &tile, std::string name, int64_t value, Operation *op);
  /// Queues a task that is part of the design, and counts its descriptors.
  void start(Channel &channel, Task task);
  void addRoute(Channel &sender, std::optional<int64_t> packetId, Target target);

  /// Gives the cycles until the host's memory has served these bytes, after all earlier ones.
  int64_t reserveHost(int64_t count);
  bool isTracing() const { return context.settings.keepsTrace; }
  /// From the cycle `start` until now. `tile` is null for the sequence.
  void addSpan(const Tile *tile, std::string lane, std::string name, int64_t start);

  Operation *const device;
  Context &context;
  const Chip chip;
  Scheduler scheduler;

  /// Only those that are used.
  std::map<Place, Tile> tiles;
  DenseMap<Value, Tile *> tileOf;
  struct TileBuffer {
    Array array;
    Tile *tile;
  };
  DenseMap<Value, TileBuffer> buffers;
  std::deque<Lock> locks;
  /// Places in `locks`.
  DenseMap<Value, size_t> lockOf;
  llvm::StringMap<Allocation> allocations;
  std::vector<Net> nets;

  int64_t hostBytes = 0;
  DenseSet<Buffer *> writtenOnHost;

private:
  void readDeclarations();
  void checkLimits();

  /// The tasks of `start`, whose descriptors get their ids once they are known to fit.
  std::vector<std::pair<Channel *, std::shared_ptr<Chain>>> staticChains;
  double hostIsFreeAt = 0;
};

/// Runs `action`, and blames `op` for any fault that names none.
void blame(Operation *op, function_ref<void()> action);
/// An attribute that AMD's ops may leave out. A boolean is 0 or 1.
int64_t getInteger(Operation *op, StringRef name, int64_t absent = 0);
/// An array of this type's shape, with no memory.
Array describeBuffer(Type type);
/// Visits the ops in `op`, and once each those of the functions that they call.
void walkWithCallees(Operation *op, Operation *kernels, function_ref<void(Operation *)> visit);

// The steps of reading a design, each in a file of its own.
void placeTiles(Design &design);
void readFlows(Design &design);
void readStaticDmas(Design &design);
void lowerFifos(Design &design);
void checkRoutes(Design &design);

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_DESIGN_H
