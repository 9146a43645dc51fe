#include "simulator/Npu/Channel.h"

#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {

/// Short, so that the shims take turns at the host's memory.
constexpr int64_t kHostBurstWords = 128;

Channel::Channel(Design &design, Tile &tile, bool isSender, int64_t index)
    : tile(tile), isSender(isSender), index(index), design(design) {}

std::string Channel::getLane() const {
  return (isSender ? "MM2S " : "S2MM ") + std::to_string(index);
}

std::string Channel::describe() const {
  return getLane() + " of " + tile.describe() + (name.empty() ? "" : " for " + name);
}

void Channel::push(Task task) {
  if (task.runs < 1 || task.runs > kMostRuns)
    refuse(task.op, describe() + " is to run a task " + Twine(task.runs) +
                        " times, but the limit is 1 to " + Twine(kMostRuns));
  if (!hasRoomInQueue())
    refuse(task.op, "this task is dropped: the queue of " + describe() + " is full, with " +
                        Twine(kQueueDepth) + " tasks behind the running one" +
                        (controller ? "; wait for a token first, or give --full-queue=wait" : ""));
  for (const Descriptor &descriptor : task.chain->descriptors)
    for (const LockUse &use : descriptor.releases)
      use.lock->releasers.insert(this);
  ++task.chain->users;
  tasks.push_back(std::move(task));
  design.scheduler.wake(*this);
}

void Channel::stall(int64_t &counter) {
  stallCounter = &counter;
  stalledAt = design.scheduler.now;
}

void Channel::step() {
  if (int64_t *counter = std::exchange(stallCounter, nullptr))
    *counter += design.scheduler.now - stalledAt;
  if (burst > 0)
    finishBurst();
  while (!tasks.empty()) {
    if (phase == Phase::Acquiring) {
      if (!acquire())
        return stall(tile.counters.dmaLockStalls);
      phase = Phase::Loading;
      return design.scheduler.wake(*this, kLockCycles);
    }
    if (std::exchange(phase, Phase::Moving) == Phase::Loading)
      openedAt = design.scheduler.now;
    if (!(isSender ? send() : receive()))
      return;
    finishDescriptor();
  }
}

bool Channel::acquire() {
  ArrayRef<LockUse> uses = getDescriptor().acquires;
  for (; locksTaken < uses.size(); ++locksTaken)
    if (const LockUse &use = uses[locksTaken];
        !use.lock->tryAcquire(use.amount, use.isExact, *this))
      return false;
  return true;
}

void Channel::read(int64_t count, SmallVectorImpl<Word> &words) const {
  const Descriptor &descriptor = getDescriptor();
  words.resize_for_overwrite(count);
  Word *to = words.data();
  descriptor.forEachRun(moved, count, [&](int64_t byte, int64_t step, int64_t run) {
    if (byte < 0) {
      to = std::fill_n(to, run, Word{descriptor.padValue, 0});
      return;
    }
    for (; run > 0; --run, ++to, byte += step) {
      std::memcpy(&to->bits, descriptor.buffer->bytes + byte, kWordBytes);
      std::memcpy(&to->undefined, descriptor.buffer->undefined + byte, kWordBytes);
    }
  });
}

void Channel::noteMoved(int64_t count) {
  moved += count;
  if (tile.isShim())
    design.hostBytes += kWordBytes * count;
}

/// Finds the receivers of the open descriptor, and keeps other senders from them until it ends.
bool Channel::claimRoute() {
  const Descriptor &descriptor = getDescriptor();
  std::optional<Word> header;
  if (descriptor.packetId) {
    auto bits = static_cast<uint32_t>(*descriptor.packetId | descriptor.packetType << 12 |
                                      tile.row << 16 | tile.column << 21);
    header = {bits | (std::popcount(bits) % 2 == 0 ? 1U << 31 : 0), 0};
  }
  // A descriptor that adds no header must have one as its first word.
  bool sendsOwnHeader = !header && !packetRoutes.empty();
  if (sendsOwnHeader) {
    SmallVector<Word, 1> first;
    read(1, first);
    if (first[0].undefined)
      refuse(descriptor.op, describe() +
                                " leads to packet flows, but this descriptor has no packet "
                                "id, and its first word is no known header");
    header = first[0];
  }
  route = circuit;
  if (!packetRoutes.empty()) {
    auto found = packetRoutes.find(header->bits % kPacketIds);
    if (found == packetRoutes.end())
      refuse(descriptor.op, describe() + " sends a packet with the id " +
                                Twine(header->bits % kPacketIds) + ", but no flow takes that");
    route = found->second;
  }
  for (const Target &target : route)
    if (!target.channel)
      refuse(target.op, describe() + " sends to a port that is not a DMA's: the NPU simulator "
                                     "models neither control packets nor the streams of cores");
  if (route.empty() || llvm::any_of(route, [&](const Target &target) {
        return target.channel->owner ||
               (header && target.keepsHeader && !target.channel->getRoom());
      }))
    return false;
  for (const Target &target : route) {
    target.channel->owner = this;
    if (!header || !target.keepsHeader)
      continue;
    ++target.channel->pending;
    if (!design.context.settings.isTimingOnly)
      target.channel->inbox.push_back(*header);
    design.scheduler.wake(*target.channel);
  }
  noteMoved(sendsOwnHeader ? 1 : 0);
  return true;
}

int64_t Channel::getRoom() const {
  return kStreamWords - pending + (phase == Phase::Moving ? getDescriptor().length - moved : 0);
}

/// True once all words are sent.
bool Channel::send() {
  if (getDescriptor().length == 0)
    return true;
  bool isFirst = !hasClaimed;
  hasClaimed = hasClaimed || claimRoute();
  int64_t count = getDescriptor().length - moved;
  if (count == 0)
    return true;
  int64_t shims = tile.isShim() ? 1 : 0;
  for (const Target &target : route) {
    count = std::min(count, target.channel->getRoom());
    shims += target.channel->tile.isShim() ? 1 : 0;
  }
  if (!hasClaimed || count == 0) {
    stall(tile.counters.dmaStreamStalls);
    return false;
  }
  burst = shims > 0 ? std::min(count, kHostBurstWords) : count;
  int64_t cycles = burst + (isFirst && getDescriptor().packetId ? 1 : 0);
  if (shims > 0)
    cycles = std::max(cycles, design.reserveHost(shims * burst * kWordBytes));
  design.scheduler.wake(*this, cycles);
  return false;
}

void Channel::finishBurst() {
  SmallVector<Word, kHostBurstWords> words;
  if (!design.context.settings.isTimingOnly)
    read(burst, words);
  for (const Target &target : route) {
    Channel &receiver = *target.channel;
    receiver.pending += burst;
    receiver.inbox.append(words);
    if (receiver.phase != Phase::Moving)
      continue;
    // It was not stalled while the words were on their way.
    receiver.stalledAt = std::min(receiver.stalledAt + burst, design.scheduler.now);
    design.scheduler.wake(receiver);
  }
  noteMoved(std::exchange(burst, 0));
}

/// True once all words are written.
bool Channel::receive() {
  const Descriptor &descriptor = getDescriptor();
  int64_t count = std::min(pending, descriptor.length - moved);
  if (count > 0 && !design.context.settings.isTimingOnly) {
    const Word *from = inbox.data();
    descriptor.forEachRun(moved, count, [&](int64_t byte, int64_t step, int64_t run) {
      for (; run > 0; --run, ++from, byte += step) {
        std::memcpy(descriptor.buffer->bytes + byte, &from->bits, kWordBytes);
        std::memcpy(descriptor.buffer->undefined + byte, &from->undefined, kWordBytes);
      }
    });
    inbox.erase(inbox.begin(), inbox.begin() + count);
  }
  if (count > 0 && moved == 0 && tile.isShim())
    design.writtenOnHost.insert(descriptor.buffer.get());
  pending -= count;
  noteMoved(count);
  for (Channel *sender : senders)
    if (sender->stallCounter == &sender->tile.counters.dmaStreamStalls && getRoom() > 0)
      design.scheduler.wake(*sender);
  if (moved < descriptor.length)
    stall(tile.counters.dmaStreamStalls);
  return moved == descriptor.length;
}

void Channel::finishDescriptor() {
  Descriptor &descriptor = getDescriptor();
  if (design.isTracing())
    design.addSpan(&tile, getLane(), name.empty() ? locate(descriptor.op) : name, openedAt);
  if (std::exchange(hasClaimed, false))
    for (const Target &target : route) {
      target.channel->owner = nullptr;
      for (Channel *rival : target.channel->senders)
        if (rival != this)
          design.scheduler.wake(*rival);
    }
  route = {};
  moved = 0;
  phase = Phase::Acquiring;
  if (++sent < descriptor.sends)
    return;
  sent = 0;
  locksTaken = 0;
  descriptor.currentIteration = (descriptor.currentIteration + 1) % descriptor.iteration.size;
  for (const LockUse &use : descriptor.releases)
    use.lock->release(use.amount, descriptor.op);
  position = descriptor.next.value_or(0);
  Task &task = tasks.front();
  if (descriptor.next || --task.runs > 0)
    return;
  tokens += task.issuesToken ? 1 : 0;
  --task.chain->users;
  tasks.pop_front();
  if (controller)
    design.scheduler.wake(*controller);
}

std::optional<std::string> Channel::describeProgress() const {
  if (tasks.empty())
    return std::nullopt;
  return std::to_string(moved) + " of " + std::to_string(getDescriptor().length) +
         " words of the transfer at " + locate(getDescriptor().op);
}

Actor::Wait Channel::explain() const {
  std::string who = describe() + (namedBy ? " (" + locate(namedBy) + ")" : "");
  if (tasks.empty())
    return {who + " has no task" + (controller ? " left" : "")};
  if (phase == Phase::Acquiring && locksTaken < getDescriptor().acquires.size()) {
    const LockUse &use = getDescriptor().acquires[locksTaken];
    Wait wait = use.lock->explain(use.amount, use.isExact);
    return {who + " waits for " + wait.text, wait.causes};
  }
  who += (isSender ? " has sent " : " has received ") + *describeProgress();
  if (!isSender && owner)
    return {who + ", and waits for more", {owner}};
  if (!isSender)
    return {who + (senders.empty() ? ", and no flow leads to it" : ", and waits for more"),
            llvm::to_vector_of<const Actor *>(senders)};
  Wait wait{who + (route.empty() ? ", and no flow leads from it" : ", and its stream is full")};
  for (const Target &target : route)
    if (target.channel->owner && target.channel->owner != this)
      wait.causes.push_back(target.channel->owner);
    else if (target.channel->getRoom() == 0)
      wait.causes.push_back(target.channel);
  return wait;
}

} // namespace stepwell::sim::npu
