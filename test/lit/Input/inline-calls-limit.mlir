// RUN: stepwell-opt %s --verify-diagnostics --input-inline-calls

// Each function calls the one before it four times, so that the last is too large to write out.

func.func private @f0() {
  return
}
func.func @f1() {
  call @f0() : () -> ()
  call @f0() : () -> ()
  call @f0() : () -> ()
  call @f0() : () -> ()
  return
}
func.func @f2() {
  call @f1() : () -> ()
  call @f1() : () -> ()
  call @f1() : () -> ()
  call @f1() : () -> ()
  return
}
func.func @f3() {
  call @f2() : () -> ()
  call @f2() : () -> ()
  call @f2() : () -> ()
  call @f2() : () -> ()
  return
}
func.func @f4() {
  call @f3() : () -> ()
  call @f3() : () -> ()
  call @f3() : () -> ()
  call @f3() : () -> ()
  return
}
func.func @f5() {
  call @f4() : () -> ()
  call @f4() : () -> ()
  call @f4() : () -> ()
  call @f4() : () -> ()
  return
}
func.func @f6() {
  call @f5() : () -> ()
  call @f5() : () -> ()
  call @f5() : () -> ()
  call @f5() : () -> ()
  return
}
func.func @f7() {
  call @f6() : () -> ()
  call @f6() : () -> ()
  call @f6() : () -> ()
  call @f6() : () -> ()
  return
}
func.func @f8() {
  call @f7() : () -> ()
  call @f7() : () -> ()
  call @f7() : () -> ()
  call @f7() : () -> ()
  return
}
func.func @f9() {
  call @f8() : () -> ()
  call @f8() : () -> ()
  call @f8() : () -> ()
  call @f8() : () -> ()
  return
}
func.func @f10() {
  call @f9() : () -> ()
  call @f9() : () -> ()
  call @f9() : () -> ()
  call @f9() : () -> ()
  return
}
// expected-error-re @+1 {{with its calls inlined, @f11 has {{[0-9]+}} ops; the limit is 10000000}}
func.func @f11() {
  call @f10() : () -> ()
  call @f10() : () -> ()
  call @f10() : () -> ()
  call @f10() : () -> ()
  return
}
