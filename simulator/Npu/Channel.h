// One channel of a tile's DMA, with its queue of tasks and its end of a stream.
//
// Words move in bursts. A burst is as long as the sender's descriptor and every receiver allow: a
// receiver takes the rest of its open descriptor, and the stream holds `kStreamWords` more. So a
// design stalls exactly where it would word by word, at the price of a few events for each object.

#ifndef STEPWELL_SIMULATOR_NPU_CHANNEL_H
#define STEPWELL_SIMULATOR_NPU_CHANNEL_H

#include "simulator/Npu/Chip.h"
#include "simulator/Npu/Descriptor.h"

#include <deque>
#include <map>

namespace stepwell::sim::npu {

class Design;

struct Task {
  std::shared_ptr<Chain> chain;
  int64_t runs = 1;
  bool issuesToken = false;
  Operation *op = nullptr;
};

/// A receiver, as a route reaches it.
struct Target {
  /// Null for a port that is no DMA's.
  Channel *channel;
  bool keepsHeader;
  /// The flow.
  Operation *op;
};

class Channel : public Actor {
public:
  Channel(Design &design, Tile &tile, bool isSender, int64_t index);

  /// Such as "@in on core tile (0, 2), S2MM 0,".
  std::string describe() const;
  bool hasRoomInQueue() const { return tasks.size() <= kQueueDepth; }
  /// Throws if there is no room: the hardware would drop the task.
  void push(Task task);
  /// The transfer that it is at, and how far. Nothing if it has no task.
  std::optional<std::string> describeProgress() const;

  void step() override;
  Wait explain() const override;

  Tile &tile;
  /// MM2S.
  const bool isSender;
  const int64_t index;
  /// The FIFO or the allocation that it serves, with its `@`, and the op that declares that.
  std::string name;
  Operation *namedBy = nullptr;
  /// Those of finished tasks, which the sequence has not taken.
  int64_t tokens = 0;
  /// The sequence, once that has had to do with it. It is woken when a task ends.
  Actor *controller = nullptr;

  /// A sender has either a circuit, or a route for each id of a packet.
  SmallVector<Target> circuit;
  std::map<int64_t, SmallVector<Target>> packetRoutes;
  /// Of a receiver.
  llvm::SmallSetVector<Channel *, 2> senders;

private:
  struct Word {
    uint32_t bits;
    uint32_t undefined;
  };
  enum class Phase : uint8_t { Acquiring, Loading, Moving };

  Descriptor &getDescriptor() const { return tasks.front().chain->descriptors[position]; }
  std::string getLane() const;
  bool acquire();
  bool claimRoute();
  bool send();
  void finishBurst();
  bool receive();
  void finishDescriptor();
  void read(int64_t count, SmallVectorImpl<Word> &words) const;
  /// How many more words a receiver and its stream can take.
  int64_t getRoom() const;
  void noteMoved(int64_t count);
  /// Until the next step, time is added to `counter`.
  void stall(int64_t &counter);

  Design &design;
  /// The first is running.
  std::deque<Task> tasks;
  size_t position = 0;
  Phase phase = Phase::Acquiring;
  size_t locksTaken = 0;
  int64_t sent = 0;
  int64_t moved = 0;
  int64_t openedAt = 0;
  int64_t *stallCounter = nullptr;
  int64_t stalledAt = 0;

  /// Of a sender: where the open descriptor's words go, and how many are on their way.
  ArrayRef<Target> route;
  bool hasClaimed = false;
  int64_t burst = 0;

  /// Of a receiver: the sender that is in the middle of a packet, and the words in the stream.
  /// When only time is simulated, those are counted but not kept.
  Channel *owner = nullptr;
  int64_t pending = 0;
  SmallVector<Word, 0> inbox;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_CHANNEL_H
