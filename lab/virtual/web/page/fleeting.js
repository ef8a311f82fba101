// Reports text that came and went, since a busy machine may not look while a toast shows.

const SAMPLE_DELAY = 100; // Milliseconds after a change.
const LEGIBLE = 200; // What goes sooner was a flicker of rendering, which nobody could read.
const MOST_LINES = 1000;
const clock = performance.now.bind(performance);
let shownSince = new Map(); // By line of text.
let sampleDue = false;
let sampleCost = 0;

function sampleSoon() {
  if (sampleDue) return;
  sampleDue = true;
  native.setTimeout(sampleText, Math.max(SAMPLE_DELAY, 10 * sampleCost));
}

function sampleText() {
  if (!sampleDue) return;
  sampleDue = false;
  const began = clock();
  const parts = currentRoots().flatMap(root => (root === document ? [root.body] : [...root.children]));
  const lines = parts.filter(part => part?.checkVisibility()).flatMap(part => part.innerText?.split(/[\n\t]/) ?? []);
  showOnly(lines, began);
  sampleCost = clock() - began;
}

function showOnly(lines, now) {
  const earlier = shownSince;
  shownSince = new Map(lines.map(line => [line, earlier.get(line) ?? now]));
  const gone = [...earlier]
    .filter(([line, since]) => line && !shownSince.has(line) && now - since >= LEGIBLE)
    .map(([line, since]) => [(now - since) / 1000, line])
    .sort(([one], [other]) => one - other);
  if (gone.length) native.log(settings.goneNotice + stringify(gone.slice(0, MOST_LINES), sendable));
}

addEventListener('beforeunload', () => showOnly([], clock()));
