// One kernel: its schedule, its tiling level by level, and its place on the roofline.

/** Each level is drawn cut into the pieces of the next, which is then magnified. */
function drawTiling(levels) {
  const [width, side, mostLines] = [640, 88, 32];
  const pitch = Math.min(width / levels.length, 150);
  const shown = (i, axis) =>
      Math.max(levels[i][axis] ?? 4 * (i + 1 < levels.length ? shown(i + 1, axis) : 1), 1);
  const frames = levels.map((_, i) => {
    // True proportions would make some too thin to see.
    const ratio = Math.min(Math.max(Math.sqrt(shown(i, 'rows') / shown(i, 'columns')), 1 / 4), 4);
    const [w, h] = [side / Math.max(ratio, 1), side * Math.min(ratio, 1)];
    return {x: (i + 0.5) * pitch - w / 2, y: 4 + (side - h) / 2, w, h};
  });
  const parts = levels.map((level, i) => {
    const {x, y, w, h} = frames[i];
    const size = `${level.rows ?? '?'} × ${level.columns ?? '?'}${level.note && ', ' + level.note}`;
    const labels = [
      text(x + w / 2, side + 20, level.name, 'strong middle'),
      text(x + w / 2, side + 34, size, 'dim middle')
    ];
    if (i + 1 === levels.length) return [box(x, y, w, h, 'wash'), labels];
    const share = axis => Math.min(Math.max(shown(i + 1, axis) / shown(i, axis), 1 / mostLines), 1);
    const [pieceWidth, pieceHeight] = [w * share('columns'), h * share('rows')];
    let lines = '';
    for (let at = pieceWidth; at < w - 0.1; at += pieceWidth) lines += `M${x + at} ${y}v${h}`;
    for (let at = pieceHeight; at < h - 0.1; at += pieceHeight) lines += `M${x} ${y + at}h${w}`;
    const next = frames[i + 1];
    const zoom = `M${x + pieceWidth} ${y}L${next.x} ${next.y}M${x + pieceWidth} ${
        y + pieceHeight}L${next.x} ${next.y + next.h}`;
    return [
      box(x, y, w, h, 'box'), path(lines, 'rule'), path(zoom, 'rule'),
      box(x, y, pieceWidth, pieceHeight, 'accent'), labels
    ];
  });
  return figure('Tiling', width, side + 40, parts);
}

function drawRoofline(command, roofs, others) {
  if (command.operations === null || command.bytes === null)
    return note('Its sizes depend on data, so it has no one place.');
  const [width, height, left] = [640, 130, 62];
  const ridge = roofs.operations / roofs.bytes;
  const [least, most] = [1 / 16, Math.max(1024, 8 * ridge)];
  const intensityOf = each => Math.min(Math.max(each.operations / each.bytes || 0, least), most);
  const rateOf = intensity => Math.min(roofs.operations, intensity * roofs.bytes);
  const x = intensity =>
      left + (width - left - 14) * Math.log(intensity / least) / Math.log(most / least);
  const y = intensity => 12 +
      height *
          (1 -
           Math.log(rateOf(intensity) / rateOf(least)) / Math.log(rateOf(most) / rateOf(least)));
  const dot = (each, r, style) =>
      svg('circle', {cx: x(intensityOf(each)), cy: y(intensityOf(each)), r, class: style},
          svg('title', {}, each.kernel));
  const ticks = [];
  for (let at = least; at <= most; at *= 4)
    ticks.push(
        path(`M${x(at)} 12v${height}`, 'rule'),
        text(x(at), height + 26, at < 1 ? `1/${1 / at}` : at, 'dim middle'));
  const rate = intensity => `${spellOperations(1e9 * rateOf(intensity))}/s`;
  const isMemoryBound = !(command.operations > ridge * command.bytes);
  const distinct =
      new Map(others.filter(each => each.bytes).map(each => [intensityOf(each), each]));
  return [
    figure(
        'Roofline', width, height + 44, ticks,
        path(`M${x(least)} ${y(least)}L${x(ridge)} ${y(ridge)}H${x(most)}`, 'roof'),
        [...distinct.values()].map(each => dot(each, 3.5, 'muted')), dot(command, 6, 'accent'),
        text(left - 2, 16, rate(most), 'dim end small'),
        text(left - 2, height + 12, rate(least), 'dim end small'),
        text((width + left) / 2, height + 41, 'operations for each byte moved', 'dim middle')),
    html(
        'p', {}, `${spellOperations(command.operations)} on ${spellBytes(command.bytes)}: `,
        html('b', {}, `bound by ${isMemoryBound ? 'memory' : 'arithmetic'}`),
        `, and at least ${spellTime(estimateTime(command, {roofs}))}.`),
    note(`The roofs are ${rate(Infinity)} and ${Number(roofs.bytes.toPrecision(3))} GB/s: ${
        roofs.origin}.`),
  ];
}

function drawKernel(command, kernel, commands) {
  const operands = html(
      'p', {},
      html('code', {}, `${command.shapes.slice(0, -1).join(', ')} → ${command.shapes.at(-1)}`));
  if (!kernel) return card('kernel', 'A copy', note(command.location), operands);
  const chips = kernel.fused.map(
      op => html(
          'span', {class: op.isMain ? 'chip main' : 'chip', title: `${op.written}, ${op.location}`},
          op.name));
  const part = (title, content) => [html('h3', {}, title), content];
  return card(
      'kernel', kernel.name, html('p', {}, chips), note(command.location), operands,
      part(
          'Why this schedule',
          html('ul', {}, kernel.reasons.map(reason => html('li', {}, reason)))),
      html('code', {}, kernel.schedule),
      kernel.levels.length > 0 && part('Tiling', drawTiling(kernel.levels)),
      part('Roofline', drawRoofline(command, kernel.roofs, commands)),
      (kernel.sketches ?? [])
          .map(
              sketch => sketch.table ?
                  part(`${sketch.title}: banks of shared memory`, drawBanks(sketch)) :
                  part(`${sketch.title}: which lane holds which element`, drawLayout(sketch))),
      kernel.array?.fault && html('p', {class: 'bad'}, kernel.array.fault), kernel.array?.tiles && [
        part('The array', drawArray(kernel.array)),
        part('Timeline, as simulated', drawTimeline(kernel.array))
      ]);
}
