// The values that host code computes from its arguments' sizes, once those are given.

#ifndef STEPWELL_REPORT_HOSTSIZES_H
#define STEPWELL_REPORT_HOSTSIZES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace stepwell::report {

/// What depends on data, or on a loop, stays unknown.
class HostSizes {
public:
  /// `function` is on buffers, and `given` has its signature's dynamic sizes by their names.
  HostSizes(func::FuncOp function, const std::map<std::string, int64_t> &given);

  std::optional<int64_t> getNumber(Value value) const;
  /// With `ShapedType::kDynamic` for what is unknown.
  MemRefType getType(Value buffer) const;
  std::optional<int64_t> getBytes(Value buffer) const;

private:
  void follow(Operation *op);
  void fold(Operation *op);
  /// Takes the dynamic sizes of `buffer` from the front of `sizes`.
  void takeSizes(Value buffer, ValueRange &sizes);

  DenseMap<Value, Attribute> scalars;
  DenseMap<Value, MemRefType> types;
};

} // namespace stepwell::report

#endif // STEPWELL_REPORT_HOSTSIZES_H
