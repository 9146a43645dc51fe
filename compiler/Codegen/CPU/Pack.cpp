#include "compiler/Codegen/CPU/Pack.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

namespace stepwell {

/// Squares of this side are transposed in registers.
constexpr int64_t kSquareSide = 8;

Value prepareRhs(Emitter &b, Value value, bool isUnsigned, const CpuInstruction &instruction) {
  value = widen(b, value, getScalarType(b.getContext(), instruction.operand), isUnsigned);
  if (!instruction.unsignedRhs)
    return value;
  // Flipping the sign bit of a signed byte gives its value plus 128, unsigned.
  Value signBit = arith::ConstantIntOp::create(b, INT8_MIN, 8);
  return arith::XOrIOp::create(
      b, value, isa<VectorType>(value.getType()) ? repeat(b, signBit, getLength(value)) : signBit);
}

namespace {

/// Packs a block of `width` by `depth` elements. Vectors do what they can, and scalars the rest.
struct Packer {
  Emitter &b;
  const Factor &source;
  Index width;
  Index depth;
  function_ref<Address(Index w, Index k)> place;
  function_ref<Value(Value)> convert;

  /// Covers all of the padded block but its corner of `doneWidth` by `doneDepth`.
  void finish(Index doneWidth, Index doneDepth, Index paddedWidth, Index paddedDepth) {
    if ((equal(doneWidth, paddedWidth) & equal(doneDepth, paddedDepth)).is(true))
      return;
    Index first = select(doneDepth < paddedDepth, 0, doneWidth);
    emitFor(b, first, paddedWidth, 1, [&](Index w) {
      emitFor(b, select(w < doneWidth, doneDepth, 0), paddedDepth, 1, [&](Index k) {
        Address from = source.at(w, k);
        Values element = emitIf(
            b, (w < width) & (k < depth),
            [&] { return Values{memref::LoadOp::create(b, from.buffer, from.offset.get(b))}; },
            zeroOf(b, from.getElementType()));
        Address to = place(w, k);
        memref::StoreOp::create(b, convert(element.front()), to.buffer, to.offset.get(b));
      });
    });
  }
};

} // namespace

/// Scratch of the worker that the insertion point is in, which must be inside a grid.
static Address allocateForWorker(Emitter &b, Type element, int64_t count) {
  Operation *parent = b.getInsertionBlock()->getParentOp();
  auto grid = isa<scf::ForallOp>(parent) ? cast<scf::ForallOp>(parent)
                                         : parent->getParentOfType<scf::ForallOp>();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(grid.getBody());
  return allocateScratch(b, element, count);
}

/// Gathers a block in pieces of `pieceWidth` that stay in L1, and gives each to `pack` as a plain
/// matrix, with its place in the block and its sizes.
static void packInPieces(Emitter &b, const Gather &gather, Index width, Index depth, Type element,
                         int64_t pieceWidth,
                         function_ref<void(const Factor &, Index, Index, Index, Index)> pack) {
  constexpr int64_t kPieceBytes = 8 << 10;
  int64_t bytes = getElementBytes(element);
  int64_t line = kCacheLineBytes / bytes;
  int64_t unit = std::lcm(gather.depthUnit, kSquareSide);
  int64_t pieceDepth = std::max<int64_t>(kPieceBytes / bytes / pieceWidth / unit, 1) * unit;
  Address stage = allocateForWorker(b, element, pieceWidth * (pieceDepth + line));
  auto emitPiece = [&](Index w, Index k) {
    Index across = min(width - w, pieceWidth);
    Index along = min(depth - k, pieceDepth);
    if (gather.input->isAlongDepth) {
      gather.from(w, k).copyRows(b, across, along, stage, pieceDepth + line);
      return pack({stage, pieceDepth + line, 1}, w, k, across, along);
    }
    gather.from(w, k).copyColumns(
        b, across, along, std::gcd(pieceWidth, kSquareSide),
        [&](Index column) { return stage + column; }, pieceWidth);
    pack({stage, 1, pieceWidth}, w, k, across, along);
  };
  emitFor(b, 0, width, pieceWidth,
          [&](Index w) { emitFor(b, 0, depth, pieceDepth, [&](Index k) { emitPiece(w, k); }); });
}

static void packGatheredRows(Emitter &b, const Gather &gather, Index rows, Index depth,
                             const Factor &packed, int64_t depthMultiple) {
  constexpr int64_t kRowsAtOnce = 2 * kSquareSide;
  Type element = packed.origin.getElementType();
  if (gather.input->isAlongDepth)
    gather.copyRows(b, rows, depth, packed.origin, packed.wideStride);
  else
    packInPieces(b, gather, rows, depth, element, kRowsAtOnce,
                 [&](const Factor &piece, Index row, Index k, Index across, Index along) {
                   packRows(b, piece, across, along, packed.at(row, k), packed.wideStride, 1);
                 });
  if (depthMultiple > 1)
    emitFor(b, 0, rows, 1, [&](Index row) {
      storeVector(b, zeroOf(b, VectorType::get({depthMultiple}, element)), packed.at(row, depth));
    });
}

static void packGatheredPanels(Emitter &b, Gather gather, Index columns, Index depth,
                               Address target, int64_t panelWidth, Index panelStride,
                               const CpuInstruction &instruction) {
  gather.wideUnit = panelWidth;
  if (!gather.input->isAlongDepth && instruction.k == 1)
    return gather.copyColumns(
        b, columns, depth, instruction.getWidth(),
        [&](Index column) {
          return target + column / panelWidth * panelStride + column % panelWidth;
        },
        panelWidth);
  packInPieces(b, gather, columns, depth, target.getElementType(), panelWidth,
               [&](const Factor &piece, Index column, Index k, Index across, Index along) {
                 packPanels(b, piece, across, along,
                            target + column / panelWidth * panelStride + k * panelWidth, panelWidth,
                            panelStride, instruction);
               });
}

Factor packRows(Emitter &b, const Factor &source, Index rows, Index depth, Address target,
                Index rowStride, int64_t depthMultiple) {
  Factor packed = {target, rowStride, 1};
  if (source.gather) {
    packGatheredRows(b, *source.gather, rows, depth, packed, depthMultiple);
    return packed;
  }
  auto place = [&](Index row, Index k) { return packed.at(row, k); };
  auto convert = [&](Value x) { return widen(b, x, target.getElementType(), source.isUnsigned); };

  Index doneRows = 0;
  Index doneDepth = 0;
  if (source.depthStride.is(1)) {
    int64_t length = 32 / getElementBytes(target.getElementType());
    doneRows = rows;
    doneDepth = roundDown(depth, length);
    emitFor(b, 0, rows, 1, [&](Index row) {
      emitFor(b, 0, doneDepth, length, [&](Index k) {
        storeVector(b, convert(loadVector(b, source.at(row, k), length)), place(row, k));
      });
    });
  } else if (source.wideStride.is(1)) {
    doneRows = roundDown(rows, kSquareSide);
    doneDepth = roundDown(depth, kSquareSide);
    emitFor(b, 0, doneDepth, kSquareSide, [&](Index k) {
      emitFor(b, 0, doneRows, kSquareSide, [&](Index row) {
        Values square;
        for (int64_t i : llvm::seq(kSquareSide)) {
          prefetch(b, source.at(row, k + 2 * kSquareSide + i), Cache::L1);
          square.push_back(convert(loadVector(b, source.at(row, k + i), kSquareSide)));
        }
        for (auto [i, vector] : llvm::enumerate(transpose(b, square)))
          storeVector(b, vector, place(row + Index(i), k));
      });
    });
  }
  Packer{b, source, rows, depth, place, convert}.finish(doneRows, doneDepth, rows,
                                                        roundUp(depth, depthMultiple));
  return packed;
}

void packPanels(Emitter &b, const Factor &source, Index columns, Index depth, Address target,
                int64_t panelWidth, Index panelStride, const CpuInstruction &instruction) {
  if (source.gather)
    return packGatheredPanels(b, *source.gather, columns, depth, target, panelWidth, panelStride,
                              instruction);
  int64_t group = instruction.k;
  int64_t line = countPerLine(source.origin);
  auto place = [&](Index column, Index k) {
    return target + column / panelWidth * panelStride +
           (k / group * panelWidth + column % panelWidth) * group + k % group;
  };
  auto convert = [&](Value x) { return prepareRhs(b, x, source.isUnsigned, instruction); };

  int64_t width = instruction.getWidth();
  Index doneColumns = 0;
  Index doneDepth = 0;
  if (source.wideStride.is(1)) {
    // A few rows at a time, each read from end to end, is the order that memory is fastest in.
    constexpr int64_t kRows = 8;
    doneColumns = roundUp(columns, width);
    doneDepth = roundDown(depth, group);
    Index wholePanels = columns / panelWidth;
    auto copy = [&](Index column, Index k, int64_t count, Value mask, Address to) {
      Values rows;
      for (int64_t i : llvm::seq(group))
        rows.push_back(loadLanes(b, source.at(column, k + i), count, 1, mask));
      storeVector(b, convert(interleave(b, rows)), to);
    };
    emitFor(b, 0, doneDepth, kRows, [&](Index first) {
      Index last = min(first + kRows, doneDepth);
      emitFor(b, 0, wholePanels, 1, [&](Index panel) {
        emitFor(b, first, last, group, [&](Index k) {
          Address to = target + panel * panelStride + k * panelWidth;
          for (int64_t column = 0; column < panelWidth; column += line)
            for (int64_t i : llvm::seq(group))
              prefetch(b, source.at(panel * panelWidth + column, k + kRows + i), Cache::L1);
          int64_t count = std::max<int64_t>(width, std::gcd(panelWidth, 4));
          for (int64_t column = 0; column < panelWidth; column += count)
            copy(panel * panelWidth + column, k, count, nullptr, to + column * group);
        });
      });
      emitFor(b, wholePanels * panelWidth, columns, width, [&](Index column) {
        Value mask = createMask(b, width, 0, columns - column);
        Address to = place(column, 0);
        emitFor(b, first, last, group,
                [&](Index k) { copy(column, k, width, mask, to + k * panelWidth); });
      });
    });
  } else if (source.depthStride.is(1)) {
    // A column past the last repeats it: the products are never stored.
    int64_t side =
        std::min<int64_t>(kSquareSide, std::max<int64_t>(width, std::gcd(panelWidth, 2)));
    doneColumns = roundUp(columns, width);
    doneDepth = roundDown(depth, side * group);
    emitFor(b, 0, doneColumns, side, [&](Index column) {
      SmallVector<Address> starts;
      for (int64_t i : llvm::seq(side))
        starts.push_back(source.at(min(column + i, columns - 1), 0));
      Address to = place(column, 0);
      emitFor(b, 0, doneDepth, side * group, [&](Index k) {
        Values square;
        for (Address start : starts) {
          prefetch(b, start + source.wideStride * side + k, Cache::L2);
          square.push_back(convert(loadVector(b, start + k, side * group)));
        }
        for (auto [i, vector] : llvm::enumerate(transpose(b, square)))
          storeVector(b, vector, to + (k + Index(i) * group) * panelWidth);
      });
    });
  }
  Packer{b, source, columns, depth, place, convert}.finish(
      doneColumns, doneDepth, roundUp(columns, width), roundUp(depth, group));
}

} // namespace stepwell
