// Turns steps that come a second time into a graph, which the driver launches all at once.

#ifndef STEPWELL_RUNTIME_COMPUTE_GRAPHCACHE_H
#define STEPWELL_RUNTIME_COMPUTE_GRAPHCACHE_H

#include "runtime/Compute/Steps.h"

#include <list>

namespace stepwell::compute {

/// For one stream.
class GraphCache {
public:
  explicit GraphCache(Context &context) : context(context) {}

  /// The graph to launch in place of `steps`, or null. Inside `Context::use`, on an idle stream.
  void *find(const Steps &steps, void *stream);

private:
  struct Entry {
    Steps steps;
    /// Null until they come again, and if the driver made no graph of them then.
    Owned instance;
    bool wasTried = false;
  };

  Status capture(Entry &entry, void *stream);

  Context &context;
  uint64_t generation = 0;
  /// The most recently used is first.
  std::list<Entry> entries;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_GRAPHCACHE_H
