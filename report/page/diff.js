// Compares two texts by lines, and shows the result with its syntax coloured.

/**
 * The longest run of `pairs`, which ascend in their first number, that ascends in the second too.
 */
function findAscending(pairs) {
  const ends = [];
  for (const pair of pairs) {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      [low, high] = ends[middle].pair[1] < pair[1] ? [middle + 1, high] : [low, middle];
    }
    ends[low] = {pair, before: ends[low - 1]};
  }
  const run = [];
  for (let link = ends.at(-1); link; link = link.before) run.push(link.pair);
  return run.reverse();
}

/** Pairs the lines that occur once on each side or, failing that, each line's repeats in order. */
function findAnchors(old, fresh, [a, b, c, d]) {
  const places = new Map();
  for (let i = a; i < b; ++i)
    (places.get(old[i]) ?? places.set(old[i], [[], []]).get(old[i]))[0].push(i);
  for (let j = c; j < d; ++j) places.get(fresh[j])?.[1].push(j);
  const shared = [...places.values()].filter(([, js]) => js.length > 0);
  const unique = shared.filter(([is, js]) => is.length === 1 && js.length === 1);
  const pairs = (unique.length ? unique : shared)
                    .flatMap(([is, js]) => is.slice(0, js.length).map((i, n) => [i, js[n]]));
  return findAscending(pairs.sort((x, y) => x[0] - y[0]));
}

/**
 * A patience diff, as lines with a mark each. A line whose values are only renumbered is the same.
 */
function compareLines(before, after) {
  const blur = line => line.trim().replace(/%[\w.$#-]+/g, '%').replace(/([#^][a-z_]+)\d+\b/g, '$1');
  const [old, fresh] = [before.map(blur), after.map(blur)];
  const partners = new Map();
  for (const ranges = [[0, old.length, 0, fresh.length]]; ranges.length > 0;) {
    let [a, b, c, d] = ranges.pop();
    while (a < b && c < d && old[a] === fresh[c]) partners.set(a++, c++);
    while (a < b && c < d && old[b - 1] === fresh[d - 1]) partners.set(--b, --d);
    const anchors = findAnchors(old, fresh, [a, b, c, d]);
    for (const [i, j] of anchors) {
      partners.set(i, j);
      ranges.push([a, i, c, j]);
      [a, c] = [i + 1, j + 1];
    }
    if (anchors.length > 0) ranges.push([a, b, c, d]);
  }
  const lines = [];
  let next = 0;
  const addUpTo = end => {
    while (next < end) lines.push(['+', after[next++]]);
  };
  before.forEach((line, i) => {
    addUpTo(partners.get(i) ?? next);
    lines.push(partners.has(i) ? [' ', after[next++]] : ['-', line]);
  });
  addUpTo(after.length);
  return lines;
}

const SYNTAX =
    /(?<string>"[^"]*")|(?<name>[%^][\w.$#-]+)|(?<type>\b(?:tensor|memref|vector|index|b?f\d+|[su]?i\d+)\b)|(?<op>\b[a-z_]\w*\.[\w.]+|^\t[a-z]\w*)/g;

function drawLine([mark, line]) {
  const parts = [mark + ' '];
  let done = 0;
  for (const match of line.matchAll(SYNTAX)) {
    const kind = Object.keys(match.groups).find(group => match.groups[group]);
    parts.push(line.slice(done, match.index), html('span', {class: kind}, match[0]));
    done = match.index + match[0].length;
  }
  return html(
      'div', {class: {'+': 'added', '-': 'removed', ' ': ''}[mark]}, parts, line.slice(done));
}

/** A button that gives way to what it stands for. */
function drawMore(label, makeContent) {
  const row =
      html('div', {}, html('button', {onclick: () => row.replaceWith(...makeContent())}, label));
  return row;
}

/** Each item is a line, or a list of lines that are folded. A browser is slow with many at once. */
function drawItems(items) {
  const atOnce = 400;
  const rows = items.slice(0, atOnce).map(
      item => Array.isArray(item[0]) ?
          drawMore(counted(item.length, 'equal line'), () => drawItems(item)) :
          drawLine(item));
  if (items.length > atOnce)
    rows.push(drawMore(`${items.length - atOnce} more`, () => drawItems(items.slice(atOnce))));
  return rows;
}

/** `before` is null for what is new. */
function drawDiff(before, after) {
  if (before === null)
    return html('div', {class: 'listing'}, drawItems(after.map(line => [' ', line])));
  const lines = compareLines(before, after);
  const context = 3;
  const items = [];
  lines.forEach((line, i) => {
    if (lines.slice(Math.max(i - context, 0), i + context + 1).some(([mark]) => mark !== ' '))
      items.push(line);
    else if (Array.isArray(items.at(-1)?.[0]))
      items.at(-1).push(line);
    else
      items.push([line]);
  });
  const count = wanted => lines.filter(([mark]) => mark === wanted).length;
  return [
    note(
        count('+') + count('-') > 0 ?
            `${counted(count('+'), 'line')} added, ${count('-')} removed` :
            'Only which values the ops name has changed.'),
    html('div', {class: 'listing'}, drawItems(items)),
  ];
}
