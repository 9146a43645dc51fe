// Makes elements and spells numbers. Text only ever becomes text nodes, and never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on'))
      element[name] = value;
    else
      element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity))
    if (child || child === 0) element.append(child);
  return element;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function figure(label, width, height, ...children) {
  const attributes = {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label};
  return svg('svg', {...attributes, style: `max-width: ${1.15 * width}px`}, children);
}

function text(x, y, content, style = '') {
  return svg('text', {x, y, class: style}, content);
}

function box(x, y, width, height, style, tip) {
  return svg('rect', {x, y, width, height, class: style}, tip && svg('title', {}, tip));
}

function path(d, style, tip) {
  return svg('path', {d, class: style}, tip && svg('title', {}, tip));
}

function card(id, title, ...children) {
  return html('section', {id, class: 'card'}, html('h2', {}, title), children);
}

function note(content) {
  return html('p', {class: 'dim'}, content);
}

/** Its content is made when it is first opened. */
function folder(summary, makeContent, isOpen = false) {
  const details = html('details', {}, html('summary', {}, summary));
  let made;
  const make = () => made ??= Promise.resolve(makeContent()).then(all => fill(details, {}, [all]));
  details.ontoggle = make;
  details.open = isOpen;
  return details;
}

function cut(words, length) {
  return words.length > length ? words.slice(0, length - 1) + '…' : words;
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function scaled(number, base, units) {
  const power =
      Math.max(0, Math.min(Math.floor(Math.log(number) / Math.log(base)), units.length - 1));
  const rest = number / base ** power;
  return `${Number(rest.toPrecision(rest < 1000 ? 3 : 4))} ${units[power]}`;
}

function spellBytes(bytes) {
  return scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
}

function spellOperations(count) {
  return scaled(count, 1000, ['op', 'kop', 'Mop', 'Gop', 'Top', 'Pop']);
}

function spellTime(nanoseconds) {
  return scaled(nanoseconds, 1000, ['ns', 'µs', 'ms', 's']);
}

function largest(numbers) {
  return numbers.reduce((x, y) => Math.max(x, y), 0);
}
