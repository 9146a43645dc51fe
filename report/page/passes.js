// The passes in order. Their IR is unpacked and compared only when it is looked at.

async function readLines(number) {
  if (number < 0) return null;
  const packed = Uint8Array.from(
      atob(document.getElementById(`text${number}`).textContent), c => c.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'));
  return (await new Response(stream).text()).trimEnd().split('\n');
}

function isFaulty(pass) {
  return /^(WRONG|FAILS)/.test(pass.verdict ?? '');
}

function drawPass(pass, isCulprit) {
  const style = isCulprit || isFaulty(pass) ? 'bad' :
      /^(agrees|first)/.test(pass.verdict)  ? 'good' :
                                              'dim';
  const summary = [
    html('b', {}, pass.name),
    pass.line > 0 && html('span', {class: 'dim'}, `line ${pass.line}`),
    pass.changes.length > 0 && html('span', {class: 'dim'}, counted(pass.changes.length, 'part')),
    pass.verdict && html('span', {class: style}, pass.verdict + (isCulprit ? ': the culprit' : '')),
  ];
  const drawChange = change => folder(
      html('b', {}, change.name),
      async () => drawDiff(await readLines(change.before), await readLines(change.after)),
      pass.changes.length <= 2);
  return folder(
      summary,
      () => pass.changes.length > 0 ? pass.changes.map(drawChange) : note('It changed nothing.'),
      isCulprit);
}

function drawPasses(passes, culpritLine) {
  const runs = [];
  for (const pass of passes) {
    if (pass.changes.length > 0 || isFaulty(pass) || pass.line === culpritLine)
      runs.push(pass);
    else if (Array.isArray(runs.at(-1)))
      runs.at(-1).push(pass);
    else
      runs.push([pass]);
  }
  const drawIdle = run => folder(
      html('i', {class: 'dim'}, `${run.length} that changed nothing`),
      () => run.map(pass => drawPass(pass, false)));
  return runs.map(
      run => Array.isArray(run) ? drawIdle(run) : drawPass(run, run.line === culpritLine));
}
