// Lays the page out.

function drawFacts(facts) {
  return html(
      'div', {class: 'facts'},
      facts.map(([value, label]) => html('span', {}, html('b', {}, value), ` ${label}`)));
}

function drawFunction({commands, memory, sizes}, kernels) {
  const detail = html('div', {});
  const choose = number => {
    for (const shape of whole.querySelectorAll('[data-command]'))
      shape.classList.toggle('chosen', Number(shape.dataset.command) === number);
    detail.replaceChildren(
        drawKernel(commands[number], kernels.get(commands[number].kernel), commands));
  };
  const whole = html(
      'div', {}, drawFacts([
        [counted(commands.length, 'command'), ''],
        [
          counted(
              new Set(commands.map(command => command.kernel).filter(name => kernels.has(name)))
                  .size,
              'kernel'),
          ''
        ],
        [
          spellOperations(commands.reduce((sum, command) => sum + command.operations, 0)),
          'of arithmetic'
        ],
        [spellBytes(memory.bytes), 'of temporaries'],
        ...sizes.length > 0 ? [[sizes.join(', '), 'as shown; --dim changes them']] : [],
      ]),
      html(
          'div', {class: 'columns'},
          html(
              'div', {class: 'overview'},
              card('graph', 'Kernels', drawGraph(commands, kernels, choose)),
              card('memory', 'Memory', drawMemory(memory, commands, choose))),
          detail));
  const times = commands.map(command => estimateTime(command, kernels.get(command.kernel)));
  if (commands.length > 0) choose(times.indexOf(largest(times)));
  return whole;
}

function drawFunctions(functions, kernels) {
  const byName = new Map(kernels.map(kernel => [kernel.name, kernel]));
  const shown = html('div', {}, drawFunction(functions[0], byName));
  const onchange = event =>
      shown.replaceChildren(drawFunction(functions[event.target.selectedIndex], byName));
  return [
    functions.length > 1 &&
        html(
            'select', {onchange, 'aria-label': 'Function'},
            functions.map(each => html('option', {}, `@${each.name}`))),
    shown,
  ];
}

function drawPage(data) {
  document.title = `${data.title} - Stepwell`;
  fill(document.querySelector('main'), {}, [
    html('h1', {}, data.title, data.target && html('span', {class: 'dim'}, ` for ${data.target}`)),
    data.functions?.length > 0 && drawFunctions(data.functions, data.kernels),
    data.verdict && card('verdict', 'Verdict', html('pre', {}, data.verdict)),
    card('passes', 'Passes', drawPasses(data.passes, data.culpritLine ?? -1)),
  ]);
}

drawPage(JSON.parse(document.getElementById('data').textContent));
