// Parts an index into what all threads share and the rest, for AMD's loads that add the two:
//   (row + thread / 4) * 4096 + step * 32   ->   row * 4096 + step * 32,  thread / 4 * 4096

#ifndef STEPWELL_COMPILER_CODEGEN_COMPUTE_INDEXSPLITTER_H
#define STEPWELL_COMPILER_CODEGEN_COMPUTE_INDEXSPLITTER_H

#include "compiler/Dialect/Index.h"
#include "compiler/Narrow/Divisibility.h"

namespace stepwell {

class IndexSplitter {
public:
  struct Parts {
    Index shared;
    Index own;
  };

  /// Takes the numbers of the workgroup and of the thread.
  IndexSplitter(Value workgroup, Value thread);

  /// Neither part is negative. Where that cannot be seen, all of `index` is the thread's own.
  Parts split(Emitter &b, Value index);

private:
  struct Facts {
    bool isShared = false;
    bool isNatural = false;
  };

  Facts find(Value value);

  DenseMap<Value, Facts> known;
  Divisibility divisibility;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMPUTE_INDEXSPLITTER_H
