// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:x86-64-v3,cpu:aarch64+dotprod \
// RUN:   | FileCheck %s --check-prefix=EACH
// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:x86-64,cpu:x86-64 \
// RUN:   | FileCheck %s --check-prefix=ONCE
// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:x86-64+avx2 \
// RUN:   | FileCheck %s --check-prefix=IMPLIED
// RUN: not stepwell-opt %s --flow-clone-for-targets=targets=cpu:abacus 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-CHIP
// RUN: not stepwell-opt %s --flow-clone-for-targets=targets=cpu:aarch64+avx2 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-FEATURE

// EACH:      name = "cpu:x86-64-v3", architecture = "x86_64", {{.*}}avx2
// EACH-NEXT:   func.func @program
// EACH:      name = "cpu:aarch64+dotprod", architecture = "aarch64", {{.*}}dotprod
// EACH-NEXT:   func.func @program

// ONCE:     func.func @program
// ONCE-NOT: func.func @program

// IMPLIED: features = "{{.*}}sse4.2,{{.*}}avx,

// NO-CHIP: error: unknown target 'cpu:abacus'; the known ones are {{.*}}cpu:x86-64-v3

// NO-FEATURE: error: unknown feature 'avx2' in target 'cpu:aarch64+avx2';
// NO-FEATURE-SAME: the known ones are {{.*}}dotprod

func.func @program() {
  return
}
