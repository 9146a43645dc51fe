// A function's commands as a graph, and its temporaries as a chart of their lives.

const MOST_COMMANDS = 3000;

/** The least time that its kernel's roofs allow, in nanoseconds. */
function estimateTime(command, kernel) {
  return kernel ?
      Math.max(command.operations / kernel.roofs.operations, command.bytes / kernel.roofs.bytes) :
      0;
}

/** Gives each edge the innermost lane that is free along its rows. */
function routeEdges(commands) {
  const edges = commands.flatMap((command, to) => command.sources.map(from => ({from, to})));
  const laneEnds = [];
  for (const edge of edges.filter(({from, to}) => to > from + 1).sort((x, y) => x.from - y.from)) {
    const free = laneEnds.findIndex(end => end <= edge.from);
    edge.lane = free < 0 ? laneEnds.length : free;
    laneEnds[edge.lane] = edge.to;
  }
  return edges;
}

/** The attributes of a shape that selects a command. */
function picking(number, choose) {
  return {
    class: 'pick',
    'data-command': number,
    tabindex: 0,
    onclick: () => choose(number),
    onkeydown: event => event.key === 'Enter' && choose(number),
  };
}

function drawGraph(all, kernels, choose) {
  const commands = all.slice(0, MOST_COMMANDS);
  const [width, pitch, spine, mostLanes] = [640, 32, 48, 7];
  const middle = row => (row + 0.5) * pitch;
  const times = commands.map(command => estimateTime(command, kernels.get(command.kernel)));
  const longest = largest(times) || 1;

  const rows = commands.map((command, row) => {
    const fused = kernels.get(command.kernel)?.fused.map(op => op.name).join(' → ') ?? 'copy';
    const y = middle(row);
    const name = command.kernel + (command.inside && `, in ${command.inside}`);
    return svg(
        'g', picking(row, choose), svg('title', {}, `${fused}\n${command.location}`),
        box(0, row * pitch, width, pitch, 'row'), text(spine + 14, y - 2, cut(fused, 62), 'strong'),
        text(spine + 14, y + 11, cut(name, 62), 'dim'),
        text(width - 6, y - 2, cut(command.shapes.at(-1), 26), 'dim end'),
        box(width - 6 - 120 * times[row] / longest, y + 4, 120 * times[row] / longest, 6,
            'accent'));
  });
  const edges = routeEdges(commands).map(({from, to, lane}) => {
    const reach = spine - 10 - 5 * Math.min(lane, mostLanes);
    return path(
        lane === undefined ?
            `M${spine} ${middle(from)}V${middle(to)}` :
            `M${spine} ${middle(from)}Q${reach} ${middle(from)} ${reach} ${middle(from) + 12}` +
                `V${middle(to) - 12}Q${reach} ${middle(to)} ${spine} ${middle(to)}`,
        'edge');
  });
  const nodes =
      commands.map((_, row) => svg('circle', {cx: spine, cy: middle(row), r: 4.5, class: 'wash'}));
  return [
    note(
        all.length ?
            'In the order that they run, each with the ops fused into it. A bar is the least time that the roofline allows.' :
            'This function launches no kernel.'),
    html(
        'div', {class: 'scroll'},
        figure('Graph of kernels', width, commands.length * pitch, rows, edges, nodes)),
    all.length > commands.length && note(`${all.length - commands.length} more are not drawn.`),
  ];
}

function drawMemory({blocks, bytes, unknown}, commands, choose) {
  const lacking = unknown > 0 &&
      note(`The size of ${counted(unknown, 'buffer')} depends on data, and is left out.`);
  if (bytes === 0) return lacking || note('It needs no temporaries.');
  const [width, height, left] = [640, 170, 62];
  const x = command => left + (width - left - 2) * command / commands.length;
  const y = offset => 6 + height * (1 - offset / bytes);
  const shapes = blocks.slice(0, MOST_COMMANDS)
                     .map(
                         block =>
                             svg('g', picking(block.first, choose),
                                 box(x(block.first), y(block.offset + block.bytes),
                                     x(block.last + 1) - x(block.first),
                                     y(block.offset) - y(block.offset + block.bytes), 'wash',
                                     `${block.shape}: ${spellBytes(block.bytes)}, from ${
                                         commands[block.first].kernel}`)));
  const apart = blocks.reduce((sum, block) => sum + block.bytes, 0);
  return [
    note(`${counted(blocks.length, 'temporary buffer')} of ${spellBytes(apart)} in all share ${
        spellBytes(bytes)}.`),
    figure(
        'Lifetimes of temporaries', width, height + 24,
        box(left, 6, width - left - 2, height, 'rule'), shapes,
        text(left - 5, 14, spellBytes(bytes), 'dim end'),
        text(left - 5, height + 6, '0', 'dim end'), text(left, height + 20, 'first command', 'dim'),
        text(width - 2, height + 20, 'last', 'dim end')),
    lacking,
  ];
}
