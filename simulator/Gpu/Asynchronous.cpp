#include "simulator/Gpu/Asynchronous.h"

#include <deque>

namespace stepwell::sim {

void copyAsync(const Bytes &source, int64_t from, int64_t sourceBytes, const Bytes &target,
               int64_t to, int64_t bytes) {
  Workgroup &group = Workgroup::get();
  group.issue({.thread = group.thread(), .end = group.getState<CopyGroups>().getOpenEnd()}, [&] {
    ByteRun written = target.write(to, bytes, bytes);
    written.clear(bytes);
    if (sourceBytes > 0)
      source.read(from, sourceBytes, bytes).copyTo(written, sourceBytes);
  });
}

//===--- Phased barriers ----------------------------------------------------------------------===//

constexpr int64_t kBarrierBytes = 8;
/// A barrier's bytes hold this plus its number, so that it is missed if they are overwritten.
constexpr uint64_t kBarrierMark = 0xBA55'1E55'0000'0000;
constexpr int64_t kMostArrivals = (1 << 20) - 1;

namespace {
struct PhasedBarriers {
  explicit PhasedBarriers(Workgroup &group) { group.order.hasMessages = true; }

  std::deque<PhasedBarrier> all;
};
} // namespace

PhasedBarrier::PhasedBarrier(Workgroup &group, int64_t arrivals)
    : group(group), initialized(group.order.now(group.thread())), engine(group.order.addEngine()),
      arrivals(arrivals), missingArrivals(arrivals) {}

void PhasedBarrier::initialize(const Bytes &memory, int64_t place, int64_t arrivals) {
  if (arrivals < 1 || arrivals > kMostArrivals)
    illegal("a phased barrier cannot wait for " + Twine(arrivals) + " arrivals");
  Workgroup &group = Workgroup::get();
  std::deque<PhasedBarrier> &all = group.getState<PhasedBarriers>().all;
  memory.write(place, kBarrierBytes, kBarrierBytes).setBits(0, 64, {kBarrierMark + all.size()});
  all.emplace_back(group, arrivals);
}

PhasedBarrier &PhasedBarrier::find(const Bytes &memory, int64_t place) {
  Workgroup &group = Workgroup::get();
  std::deque<PhasedBarrier> &all = group.getState<PhasedBarriers>().all;
  Cell mark = memory.peek(place, kBarrierBytes, kBarrierBytes).getBits(0, 64);
  uint64_t number = mark.bits - kBarrierMark;
  if (mark.undefined || number >= all.size())
    illegal("the phased barrier at byte " + Twine(place) +
            " is uninitialised, or has been overwritten");
  if (Moment initialized = all[number].initialized; !group.order.knows(group.thread(), initialized))
    illegal("race on shared memory: thread " + Twine(initialized.agent) +
            " sets up this phased barrier, with no barrier before its use");
  return all[number];
}

void PhasedBarrier::endPhaseIfDone() {
  if (missingArrivals > 0 || missingBytes != 0)
    return;
  ++phase;
  ++group.counters.barrierPhases;
  missingArrivals = arrivals;
  beforeLast = std::exchange(published, heard);
  published[engine] = phase;
}

uint32_t PhasedBarrier::arrive(int64_t count, int64_t moreBytes) {
  if (count < 1 || count > missingArrivals)
    illegal("phase " + Twine(phase) + " of this barrier lacks " + Twine(missingArrivals) +
            " arrivals and " + Twine(missingBytes) + " bytes, but gets " + Twine(count) +
            " more arrivals");
  if (moreBytes < 0 || moreBytes > kMostArrivals)
    illegal("a phased barrier cannot expect " + Twine(moreBytes) + " bytes");
  uint32_t current = phase;
  group.order.release(group.thread(), heard);
  missingArrivals -= count;
  missingBytes += moreBytes;
  hasCountedBytes |= moreBytes > 0;
  endPhaseIfDone();
  return current;
}

void PhasedBarrier::receive(int64_t bytes) {
  missingBytes -= bytes;
  endPhaseIfDone();
}

/// Parity tells a phase only from its neighbours. A thread that does not know of the end of the
/// phase before the last could, under another schedule, have passed two phases ago. It learns
/// nothing then. Without copies, to know of all the arrivals is to know of the end.
void PhasedBarrier::learnOfLastPhase() {
  int64_t thread = group.thread();
  if (phase < 2 || group.order.knows(thread, {engine, phase - 1}) ||
      (!hasCountedBytes && llvm::all_of(
                               beforeLast,
                               [&](const auto &entry) {
                                 return entry.first == engine ||
                                        group.order.knows(thread, {entry.first, entry.second});
                               })))
    group.order.acquire(thread, published);
}

bool PhasedBarrier::test(int64_t parity) {
  if (phase % 2 == parity)
    return false;
  learnOfLastPhase();
  return true;
}

void PhasedBarrier::await(int64_t parity) {
  if (parity != 0 && parity != 1)
    illegal("the parity of a phase is 0 or 1, not " + Twine(parity));
  if (test(parity))
    return;
  std::string what = "the end of phase " + std::to_string(phase) + " of a barrier";
  group.waitUntil(what, [&] { return phase % 2 != parity; });
  learnOfLastPhase();
}

//===--- Boxes of tensors ---------------------------------------------------------------------===//

constexpr int64_t kChunkBytes = 16;

static void verify(const TensorBox &box, const Bytes &tensor, int64_t place) {
  auto require = [](int64_t bytes, const char *what) {
    if (bytes % kChunkBytes != 0)
      illegal("misaligned access: " + Twine(what) + " of " + Twine(bytes) +
              " bytes is no multiple of " + Twine(kChunkBytes));
  };
  int64_t bytes = countElements({countElements(box.tensorSizes), box.elementBytes});
  if (bytes > tensor.end - tensor.first)
    illegal("a tensor of " + formatShape(box.tensorSizes) + " is out of bounds of a memref of " +
            Twine(tensor.end - tensor.first) + " bytes");
  if (llvm::is_contained(box.tensorSizes, 0))
    illegal("a tensor of " + formatShape(box.tensorSizes) + " has no boxes to copy");
  if (llvm::any_of(box.sizes, [](int64_t size) { return size < 1 || size > 256; }))
    illegal("a box of " + formatShape(box.sizes) + " has a size that is not from 1 to 256");
  if (!llvm::all_of(box.position, [](int64_t index) { return llvm::isInt<32>(index); }))
    illegal("the position " + formatIndices(box.position) + " needs more than 32 bits");
  requireAligned(tensor.first, kChunkBytes);
  if (box.tensorSizes.size() > 1)
    require(box.tensorSizes.back() * box.elementBytes, "the tensor's row");
  int64_t rowBytes = box.sizes.back() * box.elementBytes;
  require(rowBytes, "the box's row");
  requireAligned(tensor.first + box.position.back() * box.elementBytes, kChunkBytes);
  if (box.swizzle > kChunkBytes && rowBytes > box.swizzle)
    illegal("a row of " + Twine(rowBytes) + " bytes is wider than its swizzle");
  requireAligned(place, 8 * box.swizzle);
}

/// Calls `move` for each row of the box, with its place in shared memory before the swizzle, and
/// the part of it that is in the tensor: the bytes before that, its place there, and its length.
static void forEachRow(const TensorBox &box, const Bytes &tensor, int64_t place,
                       function_ref<void(int64_t, int64_t, int64_t, int64_t)> move) {
  verify(box, tensor, place);
  int64_t rowBytes = box.sizes.back() * box.elementBytes, start = box.position.back();
  int64_t first = std::max<int64_t>(start, 0);
  int64_t length = std::min(start + box.sizes.back(), box.tensorSizes.back()) - first;
  forEachPoint(ArrayRef(box.sizes).drop_back(), [&](ArrayRef<int64_t> point) {
    bool isInside = length > 0;
    int64_t row = 0;
    for (auto [offset, corner, size] : llvm::zip(point, box.position, box.tensorSizes)) {
      isInside = isInside && corner + offset >= 0 && corner + offset < size;
      row = isInside ? row * size + corner + offset : 0;
    }
    if (isInside)
      move(place, (first - start) * box.elementBytes,
           tensor.first + (row * box.tensorSizes.back() + first) * box.elementBytes,
           length * box.elementBytes);
    else
      move(place, 0, 0, 0);
    place += box.swizzle > kChunkBytes ? box.swizzle : rowBytes;
  });
}

namespace {
/// One row of a box, in the order of the tensor.
struct StagedRow {
  explicit StagedRow(int64_t bytes) : storage(2 * bytes), run{&storage[0], &storage[bytes]} {}

  std::vector<uint8_t> storage;
  ByteRun run;
};
} // namespace

void TensorBox::load(const Bytes &tensor, const Bytes &shared, int64_t place,
                     PhasedBarrier &barrier) const {
  Workgroup &group = Workgroup::get();
  int64_t rowBytes = sizes.back() * elementBytes;
  group.issue({.thread = group.thread(), .end = barrier.getOpenEnd(), .isBulk = true}, [&] {
    forEachRow(*this, tensor, place, [&](int64_t to, int64_t before, int64_t from, int64_t bytes) {
      StagedRow row(rowBytes);
      if (bytes > 0)
        tensor.read(from, bytes).copyTo(row.run + before, bytes);
      for (int64_t done = 0; done < rowBytes; done += kChunkBytes)
        (row.run + done)
            .copyTo(shared.write(applySwizzle(to + done, swizzle), kChunkBytes), kChunkBytes);
    });
  });
  barrier.receive(countElements(sizes) * elementBytes);
}

void TensorBox::store(const Bytes &shared, int64_t place, const Bytes &tensor, Moment end) const {
  Workgroup &group = Workgroup::get();
  int64_t rowBytes = sizes.back() * elementBytes;
  group.issue({.thread = group.thread(), .end = end, .isBulk = true}, [&] {
    forEachRow(*this, tensor, place, [&](int64_t from, int64_t before, int64_t to, int64_t bytes) {
      StagedRow row(rowBytes);
      for (int64_t done = 0; done < rowBytes; done += kChunkBytes)
        shared.read(applySwizzle(from + done, swizzle), kChunkBytes)
            .copyTo(row.run + done, kChunkBytes);
      if (bytes > 0)
        (row.run + before).copyTo(tensor.write(to, bytes), bytes);
    });
  });
}

} // namespace stepwell::sim
