// Chooses the tensors that are stored with their channels innermost.
//
// A convolution then has its constant filters as the rhs, packed once, and reads each pixel as a
// run along k; and vectors run along the channels, which unlike a row of 7 pixels fill them. Only
// tensors that ops of any layout connect are worth it: anything else needs a transpose.

#ifndef STEPWELL_COMPILER_FLOW_CHANNELS_H
#define STEPWELL_COMPILER_FLOW_CHANNELS_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {

/// Adjacent dimensions that hold a tensor's channels: one, or the groups and their channels.
struct Channels {
  int64_t first = 0;
  int64_t count = 1;

  bool operator==(const Channels &) const = default;
};

struct ChannelPlan {
  /// The dimensions that move to the end.
  DenseMap<Value, Channels> moved;
  /// The ops that are to take and give such tensors.
  DenseSet<Operation *> ops;
};

ChannelPlan planChannels(func::FuncOp function);

/// Where the `channels` of `tensor` are on the other side of `op`, if that is a reshape which keeps
/// them apart from all other dimensions.
std::optional<Channels> findAcrossReshape(Operation *op, Value tensor, Channels channels);

/// The elements behind `tensor`, if the compiler has them. They may have another shape.
ElementsAttr findKnownData(Value tensor);

} // namespace stepwell

#endif // STEPWELL_COMPILER_FLOW_CHANNELS_H
