#include "simulator/Npu/Controller.h"

#include "compiler/Dialect/Aie/Aie.h"

namespace stepwell::sim::npu {

static bool hasNewestSyntax(Operation *device) {
  return device
      ->walk([](Operation *op) { return WalkResult(failure(op->hasAttr(aie::kNewestSyntaxAttr))); })
      .wasInterrupted();
}

Controller::Controller(Design &design)
    : design(design), waitsForRoom(design.context.settings.fullQueue == FullQueue::BySyntax
                                       ? hasNewestSyntax(design.device)
                                       : design.context.settings.fullQueue == FullQueue::Wait) {}

void requireIdle(const Tile &tile, int64_t id, Operation *op) {
  const DescriptorSlot &slot = tile.slots[id];
  if (slot.chain && slot.chain->users > 0)
    refuse(op, "buffer descriptor " + Twine(id) + " of " + tile.describe() +
                   " is reused while in flight: the transfer at " +
                   locate(slot.chain->descriptors[slot.position].op) +
                   " is still queued or running; wait for a token first, or use another id");
}

static int64_t chooseId(const Channel &channel, Operation *op) {
  auto [first, end] = channel.tile.getDescriptorRange(channel);
  for (int64_t id : llvm::seq(first, end))
    if (!channel.tile.slots[id].isTaken)
      return id;
  refuse(op, channel.tile.describe() + " needs " + Twine(end - first + 1) +
                 " buffer descriptors, but has " + Twine(end - first) +
                 "; await or free an earlier task");
}

void Controller::write(Process &process, Channel &channel, const std::shared_ptr<Chain> &chain) {
  for (auto [position, descriptor] : llvm::enumerate(chain->descriptors)) {
    process.spend(kControllerCycles);
    bool isChosen = !descriptor.id;
    if (isChosen)
      descriptor.id = chooseId(channel, descriptor.op);
    DescriptorSlot &slot = channel.tile.slots[*descriptor.id];
    // AMD's programs free a task early when the next one writes the very same fields.
    if (!isChosen || !slot.chain || !slot.chain->descriptors[slot.position].isSameAs(descriptor))
      requireIdle(channel.tile, *descriptor.id, descriptor.op);
    if (channel.tile.isShim())
      rawDescriptors.erase({channel.tile.column, *descriptor.id});
    slot = {chain, position, true};
  }
}

void Controller::free(Channel &channel, const Chain &chain) {
  for (const Descriptor &descriptor : chain.descriptors)
    if (DescriptorSlot &slot = channel.tile.slots[*descriptor.id]; slot.chain.get() == &chain)
      slot.isTaken = false;
}

void Controller::push(Process &process, Channel &channel, Task task) {
  channel.controller = &process;
  for (const Descriptor &descriptor : task.chain->descriptors) {
    const DescriptorSlot &slot = channel.tile.slots[*descriptor.id];
    const Descriptor &present = slot.chain->descriptors[slot.position];
    if (slot.chain != task.chain && !present.isSameAs(descriptor))
      refuse(task.op, "buffer descriptor " + Twine(*descriptor.id) + " of " +
                          channel.tile.describe() +
                          " was filled for this task, but then reused at " + locate(present.op));
  }
  process.spend(kControllerCycles);
  if (waitsForRoom && !channel.hasRoomInQueue()) {
    if (design.context.settings.fullQueue == FullQueue::BySyntax)
      design.context.warn(
          "the queue of " + channel.describe() +
          " is full, so pushes wait for room, as mlir-aie has arranged since late "
          "2026; under earlier releases their tasks are dropped (--full-queue=drop)");
    process.waitUntil(
        [&] { return channel.hasRoomInQueue(); },
        [&] { return Actor::Wait{"room in the queue of " + channel.describe(), {&channel}}; },
        "room in a queue");
  }
  channel.push(std::move(task));
}

void Controller::takeToken(Process &process, Channel &channel) {
  channel.controller = &process;
  auto explain = [&]() -> Actor::Wait {
    bool isIdle = !channel.describeProgress();
    return {"a token from " + channel.describe() +
                (isIdle ? ", and only a task with issue_token gives one" : ""),
            {&channel}};
  };
  process.waitUntil([&] { return channel.tokens > 0; }, explain,
                    channel.name.empty() ? "a token" : StringRef(channel.name));
  --channel.tokens;
}

} // namespace stepwell::sim::npu
