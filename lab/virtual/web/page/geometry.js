// Where things can be seen, and what lies over them. Areas are in the frame's CSS pixels.

const EVERYWHERE = {left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity};
const PICTURES = new Set(['img', 'video', 'canvas', 'iframe']);

const isRoomy = area => area.right - area.left >= 2 && area.bottom - area.top >= 2;
const centreOf = area => [(area.left + area.right) / 2, (area.top + area.bottom) / 2];

function overlap(one, other) {
  return {
    left: Math.max(one.left, other.left),
    top: Math.max(one.top, other.top),
    right: Math.min(one.right, other.right),
    bottom: Math.min(one.bottom, other.bottom),
  };
}

// Allows a pixel for rounding.
const encloses = (outer, inner) =>
  outer.left <= inner.left + 1 &&
  outer.top <= inner.top + 1 &&
  outer.right >= inner.right - 1 &&
  outer.bottom >= inner.bottom - 1;

function union(areas) {
  return areas.reduce((one, other) => ({
    left: Math.min(one.left, other.left),
    top: Math.min(one.top, other.top),
    right: Math.max(one.right, other.right),
    bottom: Math.max(one.bottom, other.bottom),
  }));
}

// A clip is `view`, what shows now, and `reach`, what scrolling could show.
function pageClip() {
  const {offsetLeft: left, offsetTop: top, width, height} = visualViewport;
  const growsLeft = style => style.direction === 'rtl' || style.writingMode.endsWith('-rl');
  const roots = [document.documentElement, document.body].filter(Boolean);
  const mirrored = roots.some(root => growsLeft(getComputedStyle(root)));
  return {
    view: {left, top, right: left + width, bottom: top + height},
    reach: {...EVERYWHERE, left: mirrored ? -Infinity : -scrollX(), top: -scrollY()},
  };
}

function fixedClip() {
  return {view: pageClip().view, reach: {left: 0, top: 0, right: innerWidth(), bottom: innerHeight()}};
}

// Returns the clip for an element's children, and how a finger can scroll them, if it can.
function clipInside(element, style, clip) {
  const root = document.documentElement;
  const forViewport =
    element === root || (element === document.body && getComputedStyle(root).overflow === 'visible');
  if (forViewport || style.overflow === 'visible' || ['inline', 'contents'].includes(style.display)) {
    return {clip};
  }
  const box = element.getBoundingClientRect();
  const edge = {...EVERYWHERE};
  if (style.overflowX !== 'visible') Object.assign(edge, {left: box.left, right: box.right});
  if (style.overflowY !== 'visible') Object.assign(edge, {top: box.top, bottom: box.bottom});
  const reach = overlap(clip.reach, edge);
  const moves = (overflow, hidden) => isRoomy(reach) && ['auto', 'scroll'].includes(overflow) && hidden > 1;
  const across = moves(style.overflowX, element.scrollWidth - element.clientWidth);
  const down = moves(style.overflowY, element.scrollHeight - element.clientHeight);
  if (across) Object.assign(reach, {left: -Infinity, right: Infinity});
  if (down) Object.assign(reach, {top: -Infinity, bottom: Infinity});
  const scrolls = across || down ? extentsOf(element, style, across, down) : undefined;
  return {clip: {view: overlap(clip.view, edge), reach}, scrolls};
}

// Returns, for each way that the element scrolls, how much shows, how much there is, and how much is passed.
function extentsOf(element, style, across, down) {
  const extent = (vertical, shown, whole, offset, fromEnd) => {
    const passed = fromEnd || offset < 0 ? whole - shown + offset : offset;
    return {vertical, shown, whole, passed};
  };
  const reversed = direction =>
    style.display.endsWith('flex') && style.flexDirection === `${direction}-reverse`;
  const fromRight = (style.direction === 'rtl') !== reversed('row');
  return [
    across && extent(false, element.clientWidth, element.scrollWidth, element.scrollLeft, fromRight),
    down && extent(true, element.clientHeight, element.scrollHeight, element.scrollTop, reversed('column')),
  ].filter(Boolean);
}

// Returns the same for the page itself, which may be zoomed.
function extentsOfPage() {
  const root = document.documentElement;
  const style = getComputedStyle(
    getComputedStyle(root).overflow === 'visible' ? (document.body ?? root) : root,
  );
  const {scrollWidth, scrollHeight} = document.scrollingElement ?? root;
  const {width, height, pageLeft, pageTop} = visualViewport;
  const moves = (overflow, hidden) => !['hidden', 'clip'].includes(overflow) && hidden > 1;
  return extentsOf(
    {
      clientWidth: width,
      clientHeight: height,
      scrollWidth,
      scrollHeight,
      scrollLeft: pageLeft,
      scrollTop: pageTop,
    },
    {display: 'block', direction: style.direction},
    moves(style.overflowX, scrollWidth - width),
    moves(style.overflowY, scrollHeight - height),
  );
}

function holds(outer, inner) {
  while (inner && inner !== outer) inner = slotted.get(inner) ?? parentOf(inner);
  return Boolean(inner);
}

const slotted = new WeakMap(); // A closed shadow root does not tell a node its slot.

// Returns everything at a point, topmost first, through shadow roots.
function stackAt(root, [x, y]) {
  const own = root.elementsFromPoint(x, y);
  const hosts = new Set(own.filter(element => element.getRootNode() === root));
  return [...hosts].flatMap(host => (shadowOf(host) ? [...stackAt(shadowOf(host), [x, y]), host] : [host]));
}

const alphaOf = colour => Number(/(?:^rgba\(.*,|\/) ([\d.]+)\)$/.exec(colour)?.[1] ?? 1);

function isPainted(style) {
  const alpha = alphaOf(style.backgroundColor);
  return alpha * style.opacity >= 0.2 || style.backgroundImage !== 'none' || style.backdropFilter !== 'none';
}

function hides(cover, element) {
  if (!cover.checkVisibility({opacityProperty: true})) return false;
  const layers = ['::before', '::after'].map(part => getComputedStyle(cover, part));
  if (layers.some(style => style.content !== 'none' && style.position !== 'static' && isPainted(style))) {
    return true;
  }
  if (holds(cover, element)) return false;
  return PICTURES.has(cover.localName) || is(cover, ':modal') || isPainted(getComputedStyle(cover));
}

const isOwn = (element, other) =>
  holds(element, other) || Array.from(element.labels ?? []).some(label => holds(label, other));

function takesTouch(element, point) {
  const top = stackAt(document, point)[0];
  return Boolean(top) && isOwn(element, top);
}

function liesOver(layer, element, point) {
  return stackAt(document, point).find(other => other === layer || isOwn(element, other)) === layer;
}

function isPaintedOver(element, point) {
  const stack = stackAt(document, point);
  let depth = stack.findIndex(other => isOwn(element, other));
  if (depth < 0) depth = stack.findIndex(other => holds(other, element));
  return depth < 0 || stack.slice(0, depth).some(cover => hides(cover, element));
}

// Runs `look` while hit tests also find what touches pass through, such as a toast or a loading mask.
function withEverythingSolid(look) {
  const everythingSolid = sheetOf('*, ::before, ::after { pointer-events: auto !important }');
  const roots = currentRoots();
  for (const root of roots) root.adoptedStyleSheets.push(everythingSolid);
  try {
    return look();
  } finally {
    for (const root of roots) root.adoptedStyleSheets.pop();
  }
}
