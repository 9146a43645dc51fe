#include "compiler/Target/Builtins.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace stepwell {

// A 16-bit float travels in the low half of a floating-point register. These routines take and
// give that register as a `float`, since a `half` or `bfloat` in them could call themselves.
constexpr llvm::StringLiteral kSource = R"llvm(
define hidden float @__extendhfsf2(float %register) nounwind {
  %bits = bitcast float %register to i32
  %magnitude = and i32 %bits, 32767
  %shifted = shl i32 %magnitude, 13
  %normal = add i32 %shifted, 939524096                 ; exponent + 112
  %special = or i32 %shifted, 2139095040                ; infinity or NaN
  %count = sitofp i32 %magnitude to float
  %scaled = fmul float %count, 0x3E70000000000000       ; 2^-24
  %subnormal = bitcast float %scaled to i32
  %isSpecial = icmp uge i32 %magnitude, 31744
  %isSubnormal = icmp ult i32 %magnitude, 1024
  %large = select i1 %isSpecial, i32 %special, i32 %normal
  %unsigned = select i1 %isSubnormal, i32 %subnormal, i32 %large
  %signBit = and i32 %bits, 32768
  %sign = shl i32 %signBit, 16
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define hidden float @__truncsfhf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %magnitude = and i32 %bits, 2147483647
  ; Adding 0.5 leaves a tiny number rounded to units of 2^-24 in the low bits.
  %absolute = bitcast i32 %magnitude to float
  %sum = fadd float %absolute, 0.5
  %sumBits = bitcast float %sum to i32
  %subnormal = sub i32 %sumBits, 1056964608
  %kept = lshr i32 %magnitude, 13
  %odd = and i32 %kept, 1
  %rebased = add i32 %magnitude, -939520001             ; exponent - 112, plus nearly half a unit
  %rounded = add i32 %rebased, %odd
  %normal = lshr i32 %rounded, 13
  %isSubnormal = icmp ult i32 %magnitude, 947912704     ; 2^-14
  %isHuge = icmp uge i32 %magnitude, 1199570944         ; 2^16
  %isNaN = icmp ugt i32 %magnitude, 2139095040
  %finite = select i1 %isSubnormal, i32 %subnormal, i32 %normal
  %number = select i1 %isHuge, i32 31744, i32 %finite
  %unsigned = select i1 %isNaN, i32 32256, i32 %number
  %high = lshr i32 %bits, 16
  %sign = and i32 %high, 32768
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define hidden float @__truncsfbf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %kept = lshr i32 %bits, 16
  %odd = and i32 %kept, 1
  %biased = add i32 %bits, 32767
  %rounded = add i32 %biased, %odd
  %number = lshr i32 %rounded, 16
  %quiet = or i32 %kept, 64
  %isNaN = fcmp uno float %x, %x
  %narrow = select i1 %isNaN, i32 %quiet, i32 %number
  %result = bitcast i32 %narrow to float
  ret float %result
}

; An inexact result gets an odd last bit, so that rounding it again is as good as rounding once.
define internal float @roundToOdd(double %x) nounwind {
  %nearest = fptrunc double %x to float
  %back = fpext float %nearest to double
  %isInexact = fcmp one double %back, %x
  %backSize = call double @llvm.fabs.f64(double %back)
  %size = call double @llvm.fabs.f64(double %x)
  %isAbove = fcmp ogt double %backSize, %size
  %bits = bitcast float %nearest to i32
  %above = zext i1 %isAbove to i32
  %truncated = sub i32 %bits, %above
  %sticky = zext i1 %isInexact to i32
  %odd = or i32 %truncated, %sticky
  %result = bitcast i32 %odd to float
  ret float %result
}

define hidden float @__truncdfhf2(double %x) nounwind {
  %single = call float @roundToOdd(double %x)
  %result = call float @__truncsfhf2(float %single)
  ret float %result
}

define hidden float @__truncdfbf2(double %x) nounwind {
  %single = call float @roundToOdd(double %x)
  %result = call float @__truncsfbf2(float %single)
  ret float %result
}
)llvm";

std::unique_ptr<llvm::Module> createBuiltins(llvm::LLVMContext &context) {
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(kSource, error, context);
  assert(module && "the builtins do not parse");
  return module;
}

} // namespace stepwell
