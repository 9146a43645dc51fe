#include "runtime/Compute/GraphCache.h"

#include <algorithm>

namespace stepwell::compute {

/// Fewer would gain too little to pay for making a graph.
static constexpr size_t kFewestSteps = 8;
static constexpr size_t kMostEntries = 16;

void *GraphCache::find(const Steps &steps, void *stream) {
  if (steps.size() < kFewestSteps)
    return nullptr;
  if (uint64_t now = context.generation(); std::exchange(generation, now) != now)
    entries.clear();

  auto found = std::ranges::find(entries, steps, &Entry::steps);
  if (found == entries.end()) {
    if (entries.size() == kMostEntries)
      entries.pop_back();
    entries.push_front({steps});
    return nullptr;
  }
  entries.splice(entries.begin(), entries, found);
  // Only speed depends on a graph. Any fault in the steps themselves shows again without one.
  if (!std::exchange(found->wasTried, true))
    (void)capture(*found, stream);
  return found->instance.get();
}

Status GraphCache::capture(Entry &entry, void *stream) {
  const Api &api = context.api;
  constexpr std::string_view kAction = "make a graph";
  STEPWELL_TRY(context.check(api.beginCapture(stream, kCaptureOnThisThread), kAction));
  Status issued = guard([&] { return entry.steps.issue(context, stream); });
  // The stream stays in capture until this, whatever has gone wrong.
  void *captured = nullptr;
  STEPWELL_TRY(context.check(api.endCapture(stream, &captured), kAction));
  Owned graph(captured, {&context, api.destroyGraph});
  STEPWELL_TRY(std::move(issued));
  return context.create(entry.instance, api.destroyInstance, kAction, api.instantiateGraph,
                        graph.get(), 0ULL);
}

} // namespace stepwell::compute
