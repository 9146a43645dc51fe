// Which lane of a GPU holds which element, and which bank of shared memory holds which word.

/** Each cell has a `label`, a `hue` from 0 to 1 and a `tip`. */
function drawCells(name, rows, columns, getCell) {
  const side = 19;
  const cells = [];
  for (let row = 0; row < rows; ++row) {
    for (let column = 0; column < columns; ++column) {
      const {label, hue, tip} = getCell(row, column);
      const attributes = {x: column * side, y: row * side, width: side - 1, height: side - 1};
      cells.push(
          svg('g', {}, svg('title', {}, tip),
              svg('rect', {...attributes, style: `fill: hsl(${360 * hue} 55% var(--light))`}),
              text((column + 0.47) * side, (row + 0.65) * side, label, 'small middle')));
    }
  }
  return figure(name, columns * side, rows * side, cells);
}

/** The [row, column] of each number that these digits can spell. Copies have the dimension -1. */
function listPlaces(digits) {
  let places = [[0, 0]];
  for (const [size, dimension, stride] of digits)
    places = Array
                 .from(
                     {length: size},
                     (_, i) => places.map(
                         place => place.map((at, d) => d === dimension ? at + i * stride : at)))
                 .flat();
  return places;
}

function drawLayout({threads, registers, lanes}) {
  const [starts, offsets] = [listPlaces(threads), listPlaces(registers)];
  const extents =
      [0, 1].map(d => largest(starts.map(at => at[d])) + largest(offsets.map(at => at[d])) + 1);
  const [rows, columns] = [Math.min(extents[0], 16), Math.min(extents[1], 32)];
  const holders = new Map();
  starts.forEach((start, thread) => offsets.forEach((offset, register) => {
    const [row, column] = [start[0] + offset[0], start[1] + offset[1]];
    if (row < rows && column < columns && !holders.has(row * columns + column))
      holders.set(row * columns + column, {thread, register});
  }));
  return [
    drawCells(
        'Lanes', rows, columns,
        (row, column) => {
          const {thread, register} = holders.get(row * columns + column);
          return {
            label: thread % lanes,
            hue: thread * 0.382 % 1,
            tip: `[${row}, ${column}]: subgroup ${Math.floor(thread / lanes)}, lane ${
                thread % lanes}, register ${register}`,
          };
        }),
    note(`The first ${rows} × ${columns} of ${extents.join(' × ')}, which ${
        counted(starts.length, 'thread')} hold in ${counted(offsets.length, 'register')} each.`),
  ];
}

function drawBanks({table, banks, shape}) {
  return [
    drawCells(
        'Banks', table.length, table[0].length,
        (row, word) => {
          const bank = table[row][word];
          return {label: bank, hue: bank / banks, tip: `row ${row}, word ${word}: bank ${bank}`};
        }),
    note(`The first ${table.length} × ${table[0].length} of ${shape.join(' × ')} words, in ${
        banks} banks. Lanes that are served together should meet different banks.`),
  ];
}
