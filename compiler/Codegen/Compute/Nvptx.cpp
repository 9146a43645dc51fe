// NVIDIA's instructions, as LLVM's intrinsics or as inline PTX. None needs CUDA's libdevice.

#include "compiler/Codegen/Compute/Vendor.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace stepwell {

using llvm::formatv;

/// Such as "{$4, $5}".
static std::string listOperands(size_t first, size_t count) {
  auto name = [](size_t number) { return "$" + std::to_string(number); };
  return "{" + llvm::join(llvm::map_range(llvm::seq(first, first + count), name), ", ") + "}";
}

namespace {

class Nvptx : public Vendor {
public:
  using Vendor::Vendor;

  void declareKernel(int64_t threads) override {
    shader.function.setCConv(LLVM::CConv::PTX_Kernel);
    shader.function.setPassthroughAttr(
        b.getArrayAttr(b.getStrArrayAttr({"nvvm.maxntid", std::to_string(threads)})));
  }

  Value readThread() override { return call("read.ptx.sreg.tid.x", b.getI32Type(), {}); }
  Value readWorkgroup() override { return call("read.ptx.sreg.ctaid.x", b.getI32Type(), {}); }
  void meet() override { call("barrier.cta.sync.aligned.all", nullptr, shader.constant(0)); }

  Value shuffle(Value word, int64_t distance) override {
    return call("shfl.sync.bfly.i32", word.getType(),
                {shader.constant(-1), word, shader.constant(distance), shader.constant(31)});
  }

  Value exp2(Value x) override { return call("ex2.approx.ftz", x.getType(), x); }

  Value dot(Value lhs, Value rhs, Value sum) override {
    return call("idp4a.s.s", sum.getType(), {lhs, rhs, sum});
  }

  Value multiply(const MatrixInstruction &instruction, sw::MmaOp op) override {
    Values operands = split(op.getLhs());
    size_t lhs = operands.size();
    operands.append(split(op.getRhs()));
    size_t sums = op.getType().getNumElements();
    return emitOnSums(formatv("{0} {1}, {2}, {3}, {1};", instruction.code, listOperands(0, sums),
                              listOperands(sums, lhs),
                              listOperands(sums + lhs, operands.size() - lhs)),
                      op.getAcc(), operands, /*hasEffects=*/false);
  }

  std::optional<Values> lowerOwn(Operation *op) override {
    auto alone = [&](const Twine &text, const Values &operands = {}) {
      emit(text.str(), {}, operands);
      return Values();
    };
    return TypeSwitch<Operation *, std::optional<Values>>(op)
        .Case([&](sw::LoadBlocksOp load) { return Values{lowerLoadBlocks(load)}; })
        .Case([&](sw::CopyAsyncOp copy) {
          Value target = locateShared(copy.getTarget(), copy.getTargetIndex());
          Value source = shader.locate(copy.getSource(), copy.getSourceIndex());
          if (Condition(b, copy.getCondition()).is(true))
            return alone("cp.async.cg.shared.global [$0], [$1], 16;", {target, source});
          return alone("cp.async.cg.shared.global [$0], [$1], 16, $2;",
                       {target, source, Bits(b, copy.getCondition()).resize(32) << 4});
        })
        .Case([&](sw::CommitCopiesOp) { return alone("cp.async.commit_group;"); })
        .Case([&](sw::AwaitCopiesOp wait) {
          return alone("cp.async.wait_group " + Twine(wait.getPending()) + ";");
        })
        // The fence shows the barrier to the copy engine.
        .Case([&](sw::InitBarrierOp init) {
          return alone("mbarrier.init.shared::cta.b64 [$0], " + Twine(init.getArrivals()) +
                           ";\n\tfence.proxy.async.shared::cta;",
                       {locateShared(init.getBarriers(), init.getIndex())});
        })
        .Case([&](sw::ArriveOp arrive) {
          Value barrier = locateShared(arrive.getBarriers(), arrive.getIndex());
          if (arrive.getBytes() == 0)
            return alone("mbarrier.arrive.shared::cta.b64 _, [$0];", {barrier});
          return alone("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], " +
                           Twine(arrive.getBytes()) + ";",
                       {barrier});
        })
        .Case([&](sw::AwaitPhaseOp wait) {
          Value barrier = locateShared(wait.getBarriers(), wait.getIndex());
          return alone("{\n\t.reg .pred done;\n\tagain:\n"
                       "\tmbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;\n"
                       "\t@!done bra again;\n\t}",
                       {barrier, shader.toWord(wait.getParity())});
        })
        .Case([&](sw::CopyTileOp copy) {
          Values operands = {locateShared(copy.getTarget(), copy.getTargetIndex()),
                             shader.tensorMaps.at(op),
                             locateShared(copy.getBarriers(), copy.getBarrierIndex())};
          for (Value coordinate : llvm::reverse(copy.getPosition()))
            operands.push_back(shader.toWord(coordinate));
          return alone("cp.async.bulk.tensor.3d.shared::cluster.global.tile."
                       "mbarrier::complete_tx::bytes [$0], [$1, {$3, $4, $5}], [$2];",
                       operands);
        })
        .Case([&](sw::MmaAsyncOp mma) { return Values{lowerMmaAsync(mma)}; })
        .Case([&](sw::FenceMmasOp fence) {
          settleRegisters(fence);
          return alone("wgmma.fence.sync.aligned;");
        })
        .Case([&](sw::CommitMmasOp) { return alone("wgmma.commit_group.sync.aligned;"); })
        .Case([&](sw::AwaitMmasOp wait) {
          return Values{emitOnSums(formatv("wgmma.wait_group.sync.aligned {0};", wait.getPending()),
                                   wait.getSums(), {})};
        })
        .Default(std::nullopt);
  }

private:
  Value call(const Twine &name, Type result, ValueRange operands) {
    return shader.callIntrinsic("nvvm." + name, result, operands);
  }

  Values split(Value vector) { return vector::ToElementsOp::create(b, vector).getElements(); }

  Bits locateShared(Value array, Value index) {
    return {b, LLVM::PtrToIntOp::create(b, b.getI32Type(), shader.locate(array, index))};
  }

  /// Gives a vector of `type`, if that is set. The results are $0 on, and then come the operands.
  /// The last `tied` of those are what the results start as.
  Value emit(const std::string &text, VectorType type, ValueRange operands, size_t tied = 0,
             bool hasEffects = true) {
    auto getLetter = [](Type x) { return x.isF32() ? "f" : x.isInteger(32) ? "r" : "l"; };
    SmallVector<Type> results(type ? type.getNumElements() : 0,
                              type ? type.getElementType() : Type());
    SmallVector<std::string> constraints;
    for (Type result : results)
      constraints.push_back(std::string("=") + getLetter(result));
    for (Type operand : operands.drop_back(tied).getTypes())
      constraints.emplace_back(getLetter(operand));
    for (size_t i : llvm::seq(tied))
      constraints.push_back(std::to_string(i));
    if (hasEffects)
      constraints.emplace_back("~{memory}");

    Type all = results.size() > 1 ? LLVM::LLVMStructType::getLiteral(b.getContext(), results)
               : type             ? results.front()
                                  : Type();
    auto op = LLVM::InlineAsmOp::create(b, all, operands, text, llvm::join(constraints, ","),
                                        hasEffects, false, LLVM::TailCallKind::None, {}, {});
    if (!type)
      return nullptr;
    Values elements;
    for (int64_t i : llvm::seq(type.getNumElements()))
      elements.push_back(results.size() > 1 ? Value(LLVM::ExtractValueOp::create(b, op.getRes(), i))
                                            : op.getRes());
    return vector::FromElementsOp::create(b, type, elements);
  }

  /// For an instruction that updates `sums` in their registers.
  Value emitOnSums(const std::string &text, Value sums, Values operands, bool hasEffects = true) {
    auto type = cast<VectorType>(sums.getType());
    operands.append(split(sums));
    return emit(text, type, operands, type.getNumElements(), hasEffects);
  }

  /// PTX wants the registers that the instructions after a fence read to be written before it, but
  /// LLVM would put constants and conversions next to their use.
  void settleRegisters(sw::FenceMmasOp fence) {
    for (Operation *op = fence; op && !isa<sw::CommitMmasOp>(op); op = op->getNextNode()) {
      if (!isa<sw::MmaAsyncOp>(op))
        continue;
      for (OpOperand &operand : op->getOpOperands()) {
        Operation *source = operand.get().getDefiningOp();
        if (isa<VectorType>(operand.get().getType()) && source && !isa<sw::MmaAsyncOp>(source) &&
            (source->getBlock() != op->getBlock() || source->isBeforeInBlock(fence)))
          operand.set(emitOnSums("", operand.get(), {}));
      }
    }
  }

  Value lowerLoadBlocks(sw::LoadBlocksOp op) {
    size_t count = op.getType().getNumElements();
    return emit(formatv("ldmatrix.sync.aligned.m8n8.x{0}{1}.shared.b16 {2}, [${0}];", count,
                        op.getTransposed() ? ".trans" : "", listOperands(0, count)),
                op.getType(), Value(locateShared(op.getSource(), op.getIndex())));
  }

  /// Its fields count in 16 bytes: the address, the leading offset, and the stride between groups
  /// of 8 rows. The last is the 128-byte swizzle.
  Value describeTile(Value array, Value index, std::optional<uint64_t> pitch) {
    uint64_t fields = pitch.value_or(4) / 4 << 16 | uint64_t{1024 / 16} << 32 | uint64_t{1} << 62;
    return (locateShared(array, index) >> 4 & 0x3FFF).resize(64) | fields;
  }

  Value lowerMmaAsync(sw::MmaAsyncOp op) {
    const MatrixInstruction &row = *findMatrixInstruction(shader.chip, op.getInstruction());
    // It adds to the sums. Floats then have the signs of the two operands, and 16-bit ones whether
    // each tile is transposed.
    std::string modes = row.factor == Factor::I8 ? "1" : "1, 1, 1";
    bool isTile = op.getLhsIndex() != nullptr;
    if (getBits(row.factor) == 16 && isTile)
      modes += op.getLhsPitch() ? ", 1" : ", 0";
    if (getBits(row.factor) == 16)
      modes += op.getRhsPitch() ? ", 1" : ", 0";
    size_t sums = op.getType().getNumElements();
    Values operands = isTile ? Values{describeTile(op.getLhs(), op.getLhsIndex(), op.getLhsPitch())}
                             : split(op.getLhs());
    std::string text =
        formatv("{0} {1}, {2}, ${3}, {4};", row.code, listOperands(0, sums),
                isTile ? "$" + std::to_string(sums) : listOperands(sums, operands.size()),
                sums + operands.size(), modes);
    operands.push_back(describeTile(op.getRhs(), op.getRhsIndex(), op.getRhsPitch()));
    return emitOnSums(text, op.getAcc(), operands);
  }
};

} // namespace

std::unique_ptr<Vendor> createNvptx(ComputeShader &shader) {
  return std::make_unique<Nvptx>(shader);
}

} // namespace stepwell
