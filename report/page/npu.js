// An NPU's tiles with their FIFOs and memories, and what each does over time.

function drawArray({tiles, fifos, cycles}) {
  const [pitchX, pitchY, width, height] = [150, 66, 104, 40];
  const columns = largest(tiles.map(tile => tile.column)) + 1;
  const rows = largest(tiles.map(tile => tile.row)) + 1;
  const corner = ([column, row]) => [34 + column * pitchX, 14 + (rows - 1 - row) * pitchY];

  const boxes = tiles.map(tile => {
    const [x, y] = corner([tile.column, tile.row]);
    const busy = tile.busy > 0 ? `, ${Math.round(100 * tile.busy / cycles)}% busy` : '';
    const memory = `${spellBytes(tile.bytes)} of ${spellBytes(tile.capacity)}`;
    return [
      box(x, y, width, height, 'box', `${tile.kind} (${tile.column}, ${tile.row})`),
      text(x + 5, y + 13, tile.kind.replace(' tile', '') + busy, 'small strong'),
      tile.capacity > 0 &&
          [
            text(x + 5, y + 25, memory, 'small dim'), box(x + 5, y + 30, width - 10, 5, 'muted'),
            box(x + 5, y + 30, (width - 10) * tile.bytes / tile.capacity, 5, 'accent')
          ],
    ];
  });
  // What enters runs up the left of a column, and then along a row. What leaves runs down the
  // right.
  const lines = fifos.flatMap(fifo => fifo.to.map(to => {
    const isOut = to[1] < fifo.from[1];
    const isAlongRow = fifo.to.some(other => other[0] !== fifo.from[0]);
    const [[x0, y0], [x1, y1]] = [corner(fifo.from), corner(to)];
    const lane = isOut ? x0 + width + 6 : x0 - (isAlongRow ? 16 : 8);
    const route = isOut || !isAlongRow ?
        `M${isOut ? x0 + width : x0} ${y0 + 24}H${lane}V${y1 + 16}H${isOut ? x1 + width : x1}` :
        `M${x0} ${y0 + 10}H${lane}V${y1 - 9}H${x1 + width / 2}V${y1}`;
    return path(route, isOut ? 'fifo out' : 'fifo', `@${fifo.name}, objects of ${fifo.object}`);
  }));
  const list = () => html(
      'ul', {},
      fifos.map(
          fifo => html(
              'li', {},
              html(
                  'code', {},
                  `@${fifo.name}: ${fifo.object}, from (${fifo.from}) to (${
                      fifo.to.join('), (')})`))));
  return [
    figure('Array of tiles', 20 + columns * pitchX, rows * pitchY, lines, boxes),
    note('Blue FIFOs bring operands, and orange ones take results. A bar is the memory in use.'),
    folder(counted(fifos.length, 'FIFO'), list),
  ];
}

function drawTimeline({timeline, microseconds, cycles}) {
  const [width, left, pitch] = [640, 130, 11];
  const x = time => left + (width - left) * time / microseconds;
  const draw = lanes => figure(
      'Timeline', width, lanes.length * pitch + 4,
      lanes.map(
          (lane, i) =>
              [text(
                   left - 4, (i + 0.85) * pitch,
                   lane.column < 0 ? lane.name : `(${lane.column}, ${lane.row}) ${lane.name}`,
                   'small dim end'),
               lane.spans.map(
                   ([start, length, name]) =>
                       box(x(start), i * pitch + 1, Math.max(x(length) - left, 0.4), pitch - 2,
                           name.startsWith('wait')  ? 'muted' :
                               lane.name === 'core' ? 'accent' :
                                                      'second',
                           name)),
  ]));
  const isMain = lane => lane.name === 'core' || lane.row <= 0;
  return [
    draw(timeline.filter(isMain)),
    note(`${cycles} cycles, ${
        spellTime(
            1000 * microseconds)}. Blue is a core at work, orange a transfer, and grey a wait.`),
    folder('The other channels', () => draw(timeline.filter(lane => !isMain(lane)))),
  ];
}
