// Keeps the texts that a page has drawn in its canvases, so that they can be checked and masked.

const MOST_CANVAS_TEXTS = 2000; // For each canvas. With more, the tree is truncated.
const canvasTexts = new WeakMap(); // By canvas: {label, area, covered}, in the canvas's own pixels.
const textsIn = canvas => canvasTexts.get(canvas) ?? [];

function transformed(matrix, {left, top, right, bottom}) {
  const corners = [left, right].flatMap(x => [top, bottom].map(y => matrix.transformPoint({x, y})));
  return union(corners.map(({x, y}) => ({left: x, top: y, right: x, bottom: y})));
}

const areaAt = (left, top, width, height) => ({left, top, right: left + width, bottom: top + height});

function addText(canvas, text) {
  const isSame = other => other.label === text.label && encloses(other.area, text.area);
  const texts = textsIn(canvas).filter(other => !isSame(other));
  const last = texts.at(-1);
  // Words that are drawn letter by letter, or piece by piece along a line, are one text.
  const gap = last && last.baseline === text.baseline && (text.area.left - last.area.right) / text.size;
  if (typeof gap === 'number' && gap > -0.3 && gap < 1 && !last.covered) {
    last.label += (gap > 0.2 ? ' ' : '') + text.label;
    last.area = union([last.area, text.area]);
  } else if (texts.length <= MOST_CANVAS_TEXTS) {
    texts.push(text);
  }
  canvasTexts.set(canvas, texts);
  changed();
}

function noteText(context, [words, ...at]) {
  const [x, y] = at.map(Number);
  const metrics = context.measureText(words);
  const start = {center: 0.5, right: 1, end: 1}[context.textAlign] ?? 0;
  const advance = {
    left: x - start * metrics.width,
    right: x + (1 - start) * metrics.width,
    top: y,
    bottom: y,
  };
  const ink = {
    left: x - metrics.actualBoundingBoxLeft,
    top: y - metrics.actualBoundingBoxAscent,
    right: x + metrics.actualBoundingBoxRight,
    bottom: y + metrics.actualBoundingBoxDescent,
  };
  const matrix = context.getTransform();
  addText(context.canvas, {
    label: String(words),
    area: transformed(matrix, context.direction === 'rtl' ? ink : union([advance, ink])),
    baseline: matrix.transformPoint({x, y}).y,
    size: (metrics.fontBoundingBoxAscent + metrics.fontBoundingBoxDescent) * Math.hypot(matrix.a, matrix.b),
  });
}

// Paint that may let a text show through leaves it in the tree, as covered.
function paintOver(context, area, erases) {
  const {canvas} = context;
  if (!textsIn(canvas).length) return;
  const painted = transformed(context.getTransform(), area);
  const isUnder = text => encloses(painted, overlap(text.area, areaAt(0, 0, canvas.width, canvas.height)));
  if (erases)
    canvasTexts.set(
      canvas,
      textsIn(canvas).filter(text => !isUnder(text)),
    );
  else for (const text of textsIn(canvas).filter(isUnder)) text.covered = true;
  changed();
}

function notePicture(context, [source, ...numbers]) {
  if (!textsIn(source).length && !textsIn(context.canvas).length) return;
  const whole = [0, 0, source.width, source.height];
  const from = numbers.length === 8 ? numbers.slice(0, 4) : whole;
  const to = numbers.length === 2 ? [...numbers, ...whole.slice(2)] : numbers.slice(-4);
  const matrix = context
    .getTransform()
    .translate(to[0], to[1])
    .scale(to[2] / from[2], to[3] / from[3]);
  matrix.translateSelf(-from[0], -from[1]);
  const copies = textsIn(source)
    .filter(text => isRoomy(overlap(text.area, areaAt(...from))))
    .map(({label, area, covered}) => ({label, covered, baseline: NaN, area: transformed(matrix, area)}));
  paintOver(context, areaAt(...to), false);
  for (const text of copies) addText(context.canvas, text);
}

const forgetTexts = canvas => canvasTexts.delete(canvas) && changed();
const paintsOpaquely = ({fillStyle, globalAlpha, globalCompositeOperation: mode}) =>
  /^#/.test(fillStyle) && globalAlpha === 1 && mode === 'source-over';

for (const {prototype} of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
  afterCall(prototype, 'fillText', noteText);
  afterCall(prototype, 'strokeText', noteText);
  afterCall(prototype, 'drawImage', notePicture);
  afterCall(prototype, 'clearRect', (context, area) => paintOver(context, areaAt(...area), true));
  afterCall(prototype, 'fillRect', (context, area) =>
    paintOver(context, areaAt(...area), paintsOpaquely(context)),
  );
  afterCall(prototype, 'reset', context => forgetTexts(context.canvas));
}
// Setting a canvas's size wipes it.
for (const {prototype} of [HTMLCanvasElement, OffscreenCanvas]) {
  for (const side of ['width', 'height']) {
    const property = Object.getOwnPropertyDescriptor(prototype, side);
    afterCall(property, 'set', forgetTexts);
    Object.defineProperty(prototype, side, property);
  }
}

// Returns a canvas's texts with their areas in the frame's CSS pixels.
function textsOfCanvas(canvas) {
  if (!textsIn(canvas).length) return [];
  const {left, top, scale} = transformOf(canvas);
  const style = getComputedStyle(canvas);
  const width = canvas.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
  const height = canvas.clientHeight - parseFloat(style.paddingTop) - parseFloat(style.paddingBottom);
  const matrix = new DOMMatrix([
    (scale * width) / canvas.width,
    0,
    0,
    (scale * height) / canvas.height,
    left,
    top,
  ]);
  const box = canvas.getBoundingClientRect();
  return textsIn(canvas).map(text => ({...text, area: overlap(transformed(matrix, text.area), box)}));
}
