// The steps that `stepwell tune` can take from a schedule. Each changes one choice.

#include "compiler/Dialect/Gpu.h"
#include "compiler/Schedule/Schedule.h"
#include "compiler/Target/CpuInstructions.h"
#include "compiler/Target/GpuChip.h"
#include "compiler/Target/MatrixInstructions.h"

#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

namespace {

using Numbers = SmallVector<int64_t>;

/// Each `vary` holds a schedule's fields in variables, from which `make` builds it.
class Neighbourhood {
public:
  explicit Neighbourhood(sw::KernelOp kernel) : kernel(kernel), context(kernel.getContext()) {}

  void vary(sw::MatmulScheduleAttr x) {
    Numbers tile(x.getTile());
    Numbers inPlaceTile(x.getInPlaceTile());
    int64_t mostRows = x.getMostRowsInPlace();
    bool isSwapped = x.getSwapped();
    make = [&] {
      bool isSame = isSwapped == x.getSwapped();
      return sw::MatmulScheduleAttr::get(
          context, isSame ? x.getM() : x.getN(), isSame ? x.getN() : x.getM(), x.getK(), isSwapped,
          x.getInstruction(), tile, isSame ? mostRows : 0, x.getInPlaceInstruction(), inPlaceTile);
    };
    constexpr int64_t kMostRowsInPlace = 256;
    int64_t rows = Contraction::match(getMainOp(kernel))->getStaticSize(x.getM());
    bool isDynamic = ShapedType::isDynamic(rows);
    if (isDynamic || rows > mostRows)
      tryTiles(tile, x.getInstruction());
    if (isDynamic) {
      tryValue(mostRows, int64_t{0});
      tryScaling(mostRows);
    } else if (rows <= kMostRowsInPlace) {
      tryValue(mostRows, rows > mostRows ? rows : 0);
    }
    if (mostRows > 0 && (isDynamic || rows <= mostRows))
      tryTiles(inPlaceTile, x.getInPlaceInstruction());
    if (!x.getM().empty())
      tryValue(isSwapped, !isSwapped);
  }

  void vary(sw::AttentionScheduleAttr x) {
    Numbers tile(x.getTile());
    int64_t keys = x.getKeys();
    int64_t mostRows = x.getMostRowsInPlace();
    make = [&] {
      return sw::AttentionScheduleAttr::get(context, x.getInstruction(), tile, keys, mostRows,
                                            x.getInPlaceRows());
    };
    tryScaling(keys);
    tryTiles(tile, x.getInstruction());
    tryScaling(mostRows);
  }

  void vary(sw::LoopScheduleAttr x) {
    if (x.getNests().empty())
      return;
    sw::LoopNestAttr last = x.getNests().back();
    Numbers tiles(last.getTiles());
    int64_t reductionLanes = x.getReductionLanes();
    int64_t lanes = last.getLanes();
    int64_t rows = last.getRows();
    make = [&] {
      Numbers whole = tiles;
      for (auto [tile, dimension] : llvm::zip_equal(whole, last.getOrder()))
        tile = llvm::alignTo(tile, dimension == last.getAlong()    ? lanes
                                   : dimension == last.getAcross() ? rows
                                                                   : 1);
      SmallVector<sw::LoopNestAttr> nests(x.getNests());
      nests.back() = sw::LoopNestAttr::get(context, last.getOp(), last.getOrder(), whole,
                                           last.getAlong(), lanes, last.getAcross(), rows);
      return sw::LoopScheduleAttr::get(context, reductionLanes, nests);
    };
    if (last.getAlong() >= 0)
      tryScaling(lanes);
    if (last.getAcross() >= 0)
      tryScaling(rows);
    if (llvm::any_of(kernel.getOps<linalg::GenericOp>(),
                     [](linalg::GenericOp op) { return op.getNumReductionLoops() > 0; }))
      tryScaling(reductionLanes);
    tryScaling(tiles, 4);
  }

  void vary(sw::GpuLoopsAttr x) {
    int64_t threads = x.getThreads();
    int64_t team = x.getTeam();
    int64_t run = x.getRun();
    int64_t parts = x.getParts();
    make = [&] {
      return sw::GpuLoopsAttr::get(context, threads, x.getRows(), team, x.getInterleaved(), run,
                                   parts);
    };
    for (int64_t *field : {&run, &threads, &team, &parts})
      tryScaling(*field);
  }

  void vary(sw::GpuTransposeAttr x) {
    int64_t threads = x.getThreads();
    int64_t side = x.getSide();
    make = [&] {
      return sw::GpuTransposeAttr::get(context, threads, side, x.getRead(), x.getWritten());
    };
    tryScaling(side);
    tryScaling(threads);
  }

  void vary(sw::GpuMatmulAttr x) {
    Numbers threads(x.getThreads());
    Numbers tile(x.getTile());
    int64_t depth = x.getDepth();
    bool isStaged = x.getStaged();
    make = [&] {
      return sw::GpuMatmulAttr::get(context, x.getM(), x.getN(), x.getK(), x.getSwapped(), threads,
                                    tile, depth, isStaged, x.getInstruction());
    };
    tryScaling(tile);
    tryScaling(threads);
    tryScaling(depth);
    tryValue(isStaged, !isStaged);
  }

  void vary(sw::GpuMmaAttr x) {
    Numbers subgroups(x.getSubgroups());
    Numbers tile(x.getTile());
    int64_t depth = x.getDepth();
    int64_t stages = x.getStages();
    int64_t band = x.getBand();
    int64_t splits = x.getSplits();
    GpuChip chip = getGpuChip(getTarget(kernel));
    const MatrixInstruction *own = findMatrixInstruction(chip, x.getInstruction());
    make = [&]() -> Attribute {
      // A warpgroup's instruction is as wide as the tile.
      bool isWide = own->operands == MatrixInstruction::Operands::Shared;
      const MatrixInstruction *row =
          isWide ? findWarpgroupInstruction(chip, own->factor, tile[1]) : own;
      if (!row)
        return {};
      return sw::GpuMmaAttr::get(context, x.getM(), x.getN(), x.getK(), x.getSwapped(), row->name,
                                 isWide ? Numbers{tile[0] / row->getM(), 1} : subgroups, tile,
                                 depth, stages, x.getAsynchronous(), band, splits);
    };
    tryScaling(tile);
    tryValue(stages, stages + 1);
    tryValue(stages, stages - 1);
    tryScaling(subgroups);
    for (int64_t *field : {&depth, &band, &splits})
      tryScaling(*field);
    for (const MatrixInstruction *other : getMatrixInstructions(chip))
      if (other->factor == own->factor && other->operands != MatrixInstruction::Operands::Shared)
        tryValue(own, other);
  }

  void vary(sw::GpuAttentionAttr x) {
    Numbers threads(x.getThreads());
    Numbers tile(x.getTile());
    make = [&] { return sw::GpuAttentionAttr::get(context, threads, tile); };
    tryScaling(tile);
    tryScaling(threads);
  }

  void vary(sw::GpuMmaAttentionAttr x) {
    Numbers tile(x.getTile());
    int64_t subgroups = x.getSubgroups();
    int64_t stages = x.getStages();
    make = [&] {
      return sw::GpuMmaAttentionAttr::get(context, x.getInstruction(), subgroups, tile, stages,
                                          x.getAsynchronous());
    };
    tryScaling(tile);
    tryScaling(subgroups);
    tryValue(stages, stages + 1);
    tryValue(stages, stages - 1);
  }

  SetVector<Attribute> found;

private:
  template <typename T>
  void tryValue(T &field, T value) {
    std::swap(field, value);
    if (Attribute schedule = make(); canRunAs(kernel, schedule))
      found.insert(schedule);
    std::swap(field, value);
  }

  void tryScaling(MutableArrayRef<int64_t> fields, int64_t factor = 2) {
    for (int64_t &field : fields) {
      tryValue(field, field * factor);
      if (field >= factor)
        tryValue(field, field / factor);
    }
  }

  /// Those of the table, and those with a row fewer.
  void tryTiles(Numbers &field, StringRef instruction) {
    const CpuInstruction &row = *findCpuInstruction(instruction);
    for (int64_t fewer : {int64_t{0}, row.m})
      for (RegisterTile tile : row.tiles->outerProduct)
        tryValue(field, {tile.rows - fewer, tile.vectors});
  }

  sw::KernelOp kernel;
  MLIRContext *context;
  std::function<Attribute()> make;
};

} // namespace

SmallVector<Attribute> listNeighbours(sw::KernelOp kernel, Attribute schedule) {
  Neighbourhood around(kernel);
  TypeSwitch<Attribute>(schedule)
      .Case<sw::MatmulScheduleAttr, sw::AttentionScheduleAttr, sw::LoopScheduleAttr,
            sw::GpuLoopsAttr, sw::GpuTransposeAttr, sw::GpuMatmulAttr, sw::GpuMmaAttr,
            sw::GpuAttentionAttr, sw::GpuMmaAttentionAttr>([&](auto x) { around.vary(x); });
  around.found.remove(schedule);
  return llvm::to_vector_of<Attribute>(around.found);
}

} // namespace stepwell
