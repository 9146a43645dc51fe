#include "simulator/Gpu/Traffic.h"

namespace stepwell::sim {

constexpr int64_t kBankBytes = 4;
constexpr int64_t kWidestAccess = 16;
constexpr int64_t kLineBytes = 128;

void Traffic::addByLane(const Thread &thread, const Run &run) {
  constexpr size_t kMostRequests = size_t{1} << 25;
  if (requests.size() == kMostRequests)
    throw Fault(Fault::OutOfMemory, "a workgroup makes too many accesses between barriers for "
                                    "--stats to count them");
  (run.isShared ? counters.sharedBytesMoved : counters.globalBytes) += run.bytes;
  requests.push_back({run, thread.op, thread.trip,
                      static_cast<int32_t>(thread.number / chip.subgroup),
                      static_cast<int32_t>(thread.number % chip.subgroup), requests.size()});
}

void Traffic::addInBulk(const Run &run) {
  (run.isShared ? counters.sharedBytesMoved : counters.globalBytes) += run.bytes;
  if (!run.isShared)
    counters.globalTransactions +=
        (run.firstByte + run.bytes - 1) / kLineBytes - run.firstByte / kLineBytes + 1;
}

/// Lanes with equal numbers here are served together.
int64_t Traffic::getLaneGroup(int64_t lane, int64_t width, bool isWrite) const {
  if (width < kWidestAccess || isWrite || chip.wideReadLanes.front() == 0)
    return lane / (chip.banks * kBankBytes / std::max(width, kBankBytes));
  int64_t least = lane;
  for (unsigned subset = 0; subset < 1U << chip.wideReadLanes.size(); ++subset) {
    int64_t other = lane;
    for (auto [i, difference] : llvm::enumerate(chip.wideReadLanes))
      other ^= (subset >> i & 1) != 0 ? difference : 0;
    least = std::min(least, other);
  }
  return least;
}

/// A group takes a cycle for each different word that it wants of its busiest bank. Accesses are
/// aligned, so their first words stand for the rest.
int64_t Traffic::countConflicts(Addresses addresses, int64_t width, bool isWrite) const {
  for (auto &[lane, address] : addresses) {
    lane = getLaneGroup(lane, width, isWrite);
    address /= kBankBytes;
  }
  llvm::sort(addresses);
  addresses.erase(llvm::unique(addresses), addresses.end());
  int64_t conflicts = 0;
  for (ArrayRef rest = addresses; !rest.empty();) {
    SmallVector<int64_t, 64> words(chip.banks);
    for (int64_t group = rest.front().first; !rest.empty() && rest.front().first == group;)
      ++words[rest.consume_front().second % chip.banks];
    conflicts += *llvm::max_element(words) - 1;
  }
  return conflicts;
}

/// A run that is too long or not aligned for one access is made in several.
void Traffic::countInstruction(ArrayRef<const Request *> lanes) {
  int64_t width = kWidestAccess, longest = 0;
  for (const Request *request : lanes) {
    width = std::gcd(width, std::gcd(request->run.firstByte, request->run.bytes));
    longest = std::max(longest, request->run.bytes);
  }
  const Run &first = lanes.front()->run;
  for (int64_t done = 0; done < longest; done += width) {
    Addresses addresses;
    for (const Request *request : lanes)
      if (done < request->run.bytes)
        addresses.emplace_back(request->lane, request->run.firstByte + done);
    if (first.isShared) {
      counters.bankConflicts += countConflicts(std::move(addresses), width, first.isWrite);
      continue;
    }
    auto lines = llvm::map_to_vector<64>(addresses, [](auto at) { return at.second / kLineBytes; });
    llvm::sort(lines);
    counters.globalTransactions += llvm::unique(lines) - lines.begin();
  }
}

void Traffic::flush() {
  llvm::sort(requests, [](const Request &a, const Request &b) {
    return std::tuple(a.getInstruction(), a.lane, a.number) <
           std::tuple(b.getInstruction(), b.lane, b.number);
  });
  // An op may make several accesses in each lane, and then is several instructions.
  std::vector<SmallVector<const Request *, 0>> instructions;
  for (ArrayRef rest = requests; !rest.empty(); instructions.clear()) {
    auto key = rest.front().getInstruction();
    size_t ordinal = 0;
    for (int32_t lane = -1; !rest.empty() && rest.front().getInstruction() == key;) {
      ordinal = std::exchange(lane, rest.front().lane) == rest.front().lane ? ordinal + 1 : 0;
      instructions.resize(std::max(instructions.size(), ordinal + 1));
      instructions[ordinal].push_back(&rest.consume_front());
    }
    for (const auto &lanes : instructions)
      countInstruction(lanes);
  }
  requests.clear();
}

} // namespace stepwell::sim
