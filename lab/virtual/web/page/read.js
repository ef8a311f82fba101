// Reads one frame into nodes of XCUIElement types.

const MOST_NODES = 10000;
const MOST_VISITS = 50000; // Elements, most of which make no node.
const MOST_LEVELS = 400;
const MOST_IN_A_CELL = 16;
const WIDEST_TOGGLE = 100; // A client taps a wider switch near its trailing end.
const LEAVES = new Set([...TEXT_INPUTS, 'PickerWheel', 'Slider', 'ProgressIndicator', 'Frame']);
const TOUCHED = new Set([...TEXT_INPUTS, 'PickerWheel', 'Slider', 'Button', 'Link', 'Switch']);
const DIALOGS = 'dialog:modal, [role=alertdialog]';
const keys = new WeakMap();
let lastKey = 0;
let elementsByKey = new Map(); // Those of the latest reading.

function keyOf(element) {
  if (!keys.has(element)) keys.set(element, ++lastKey);
  elementsByKey.set(keys.get(element), element);
  return keys.get(element);
}

function focusedElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element;
}

const isPlain = node => node.kind === 'StaticText' || node.kind === 'Image';
const isPressed = node => ['Button', 'Link', 'Switch'].includes(node.kind);
const selectorsOf = element => settings.css.filter(selector => is(element, selector));
const unwrapped = nodes => nodes.flatMap(node => (node.isCard ? unwrapped(node.children) : [node]));

// `context` says where the walk is: its clips, the list that nodes go into, the list for what is pinned in the
// scroller around it, and the line of text being gathered.
class Reading {
  content = [];
  layers = []; // What floats over the page and does not scroll with it.
  dialogs = [];
  panels = []; // Positioned elements and their nodes. One of them may be a menu.
  probes = []; // The nodes in view, each with the element that draws it.
  count = 0;
  visits = 0;
  truncated = false;
  letsTouchesThrough = false; // Something lets touches through, so a hit test alone would not find it.
  focus = focusedElement();

  constructor() {
    elementsByKey = new Map();
    const clip = pageClip();
    const context = {clip, outerClip: clip, out: this.content, pinned: [], line: [], depth: 0};
    this.visit(document.documentElement, context);
    this.content.push(...context.pinned);
    markCovered(this);
    this.dialogs.forEach(promoteToAlert);
    const menu = !this.dialogs.some(node => node.kind === 'Alert') && findMenu(this.panels, this.probes);
    if (menu) this.menu = raiseMenu(this, menu);
  }

  visit(element, around) {
    if (UNSPOKEN.has(element.localName)) return;
    const style = getComputedStyle(element);
    if (style.display !== 'contents' && !element.checkVisibility()) return;
    // A see-through input over a drawing of one is how apps restyle them.
    if ((style.opacity === '0' && !is(element, 'input, select')) || isStyledAway(element)) return;
    if ((style.position !== 'static' && isCutAway(element)) || isPutAway(element)) return;
    if (this.count >= MOST_NODES || ++this.visits > MOST_VISITS || around.depth > MOST_LEVELS) {
      this.truncated = true;
      return;
    }
    this.letsTouchesThrough ||= style.pointerEvents === 'none';
    const kind = style.visibility === 'visible' ? kindOf(element, style) : undefined;
    const mayBeButton = style.visibility === 'visible' && [undefined, 'Image', 'Cell'].includes(kind);
    const tappable = mayBeButton && looksTappable(element, style, around.style);
    const context = {...around, style, depth: around.depth + 1};
    context.header ||= /^h[1-6]$/.test(element.localName) || element.role === 'heading';
    if (!kind && !tappable && continuesLine(element, style)) {
      this.visitChildren(element, context);
      return;
    }
    this.endLine(around);
    const floats = style.position === 'fixed' && !element.offsetParent;
    if (floats || kind || is(element, DIALOGS)) context.pinned = null;
    if (floats) context.clip = fixedClip();
    else if (['absolute', 'fixed'].includes(style.position)) context.clip = around.outerClip;
    const nodes = this.nodesOf(element, kind, tappable, context);
    // On iOS, what lies on top comes later in the tree.
    const pinned = isStuck(element, style, context.clip) && around.pinned;
    (floats ? this.layers : pinned || around.out).push(...nodes);
    if (style.position !== 'static' && nodes.length) {
      this.panels.push({element, nodes, floats: ['absolute', 'fixed'].includes(style.position)});
    }
  }

  nodesOf(element, kind, tappable, context) {
    if (LEAVES.has(kind)) return this.control(element, kind, [], context);
    const outer = ['Button', 'Link', 'Cell'].includes(kind)
      ? clipOfWhole(element, context.clip)
      : context.clip;
    const {clip, scrolls} = clipInside(element, context.style, outer);
    const positions = context.style.position !== 'static' || context.style.transform !== 'none';
    const inside = {...context, clip, outerClip: positions ? clip : context.outerClip, out: [], line: []};
    if (scrolls) inside.pinned = [];
    inside.inRow ||= kind === 'Cell';
    if (element.localName === 'canvas') this.visitCanvas(element, inside);
    else if (context.style.contentVisibility !== 'hidden') this.visitChildren(element, inside);
    this.endLine(inside);
    let nodes = inside.out;
    if (scrolls) {
      const fields = {children: [...nodes, ...inside.pinned], extents: scrolls};
      nodes = this.node('ScrollView', element, [element.getBoundingClientRect()], context, fields);
    }
    // A listener on a large container is there for its children.
    const parts = tappable || kind ? unwrapped(nodes) : nodes;
    const isButton = tappable && parts.length <= 4 && parts.every(isPlain) && isSmall(element);
    const isIcon = isButton && !parts.length && !nameOf(element, kind);
    if (kind === 'Cell' && !isIcon) return this.cell(element, nodes, context);
    if (kind === 'Image' && !isIcon) return [...this.control(element, kind, [], context), ...nodes];
    if (kind || isButton) return this.control(element, isButton ? 'Button' : kind, parts, context);
    return this.container(element, this.card(element, nodes, context), context);
  }

  visitCanvas(canvas, context) {
    const texts = context.style.visibility === 'visible' ? textsOfCanvas(canvas) : [];
    this.truncated ||= texts.length > MOST_CANVAS_TEXTS;
    for (const {label, area, covered} of texts.filter(text => tidy(text.label))) {
      context.out.push(
        ...this.node('StaticText', null, [{...area, owner: canvas}], context, {label: tidy(label), covered}),
      );
    }
  }

  visitChildren(element, context) {
    for (const child of childrenOf(element)) {
      if (element.localName === 'slot') slotted.set(child, element);
      if (child instanceof Element) this.visit(child, context);
      else if (child.nodeType === Node.TEXT_NODE && context.style.visibility === 'visible') {
        context.line.push({child, owner: element, style: context.style, header: context.header});
      }
    }
  }

  // Words that run on through <b> and <span> are one text, as a reader sees them.
  endLine(context) {
    const parts = context.line.splice(0);
    const label = tidy(parts.map(part => asDrawn(part.child.data, part.style)).join(''));
    if (!label) return;
    const range = document.createRange();
    const pieces = parts.flatMap(({child, owner}) => {
      range.selectNodeContents(child);
      return [...range.getClientRects()].map(rect => Object.assign(rect, {owner}));
    });
    context.out.push(...this.node('StaticText', null, pieces, context, {label, header: parts[0].header}));
  }

  control(element, kind, inside, context) {
    const source = element.localName === 'label' ? (element.control ?? element) : element;
    const label = nameOf(source, kind);
    const value = valueOf(source, kind);
    if (kind === 'Image' && !label) return [];
    let pieces = [element.getBoundingClientRect()];
    let children = inside;
    if (context.style.display === 'inline' && !LEAVES.has(kind)) {
      // The box around a wrapped link takes in its neighbours. Its text keeps that box, for masks.
      const lines = [
        ...element.getClientRects(),
        ...(inside.every(isPlain) ? inside : []).map(node => node.line),
      ];
      const size = area => (area.right - area.left) * (area.bottom - area.top);
      pieces = lines.sort((one, other) => size(other) - size(one)).slice(0, 1);
    } else if (inside.length === 1 && isPlain(inside[0]) && inside[0].label === label) {
      children = [];
    }
    if (LEAVES.has(kind) || kind === 'Switch') {
      const alias = name => ({
        kind: 'StaticText',
        label: name,
        area: overlap(pieces[0], EVERYWHERE),
        key: 0,
        children: [],
      });
      children = [...children, ...otherNamesOf(source, kind, label).map(alias)];
    }
    const disabled = is(source, ':disabled') || Boolean(source.closest('[aria-disabled=true]'));
    const nodes = this.node(
      kind === 'ProgressIndicator' && !value ? 'ActivityIndicator' : kind,
      element,
      pieces,
      context,
      {
        label,
        value,
        children,
        identifier:
          identifierOf(source) || (!label && ['Button', 'Link'].includes(kind) ? iconIdOf(source) : ''),
        hint: TEXT_INPUTS.has(kind) ? tidy(element.getAttribute('placeholder')) : '',
        enabled: !disabled && !(TOUCHED.has(kind) && context.style.pointerEvents === 'none'),
        selected: kind !== 'Switch' && isSelected(element),
        focused: element === this.focus,
      },
    );
    return nodes.length ? nodes : inside;
  }

  // Rows do not nest: a list inside a row follows it, so that its texts cannot name the outer row.
  cell(element, inside, context) {
    const isRows = node => node.kind === 'Cell' || node.children.some(isRows);
    const children = inside.filter(node => !isRows(node));
    const nested = inside.filter(isRows);
    if (!children.length) return nested;
    const tall = element.getBoundingClientRect().height > visualViewport.height * 2;
    if (tall && nested.length) return inside; // A table that lays out the page.
    const own = element.getBoundingClientRect();
    const pieces = nested.length || !isRoomy(own) ? [union(children.map(node => node.area))] : [own];
    const fields = {children, identifier: testIdOf(element), selected: isSelected(element)};
    const cell = this.node('Cell', element, pieces, context, fields);
    return cell.length ? [...cell, ...nested] : inside;
  }

  // A box that is drawn as one, or repeats, keeps its texts and controls together. The innermost counts.
  card(element, nodes, context) {
    const parts = nodes.length === 1 && nodes[0].isCard ? nodes[0].children : nodes;
    if (parts.length < 2 || is(element, `td, th, [role$=cell], ${DIALOGS}`)) return nodes;
    const repeats = hasLookalike(element);
    const isBox = parts !== nodes || isDrawnAsBox(element, context.style);
    const isRow = node => node.kind === 'Cell' || (node.isCard && node.children.some(isPressed));
    const isLoneCard = () => parts === nodes && !parts.some(isRow) && unwrapped(parts).some(isPlain);
    // The parts of a list item or table row are often alike, so there it takes both signs.
    if (!(context.inRow ? repeats && isBox && parts.some(isPressed) : repeats || (isBox && isLoneCard())))
      return nodes;
    const box = element.getBoundingClientRect();
    if (box.height > visualViewport.height) return nodes;
    // A cell takes in its texts, so a card with fields, or texts that have ids, stays a plain view.
    const isWords = node => isPlain(node) && !node.identifier;
    const fits = parts.length <= MOST_IN_A_CELL && parts.every(node => isPressed(node) || isWords(node));
    const isCell = context.inRow || (repeats && fits && parts.some(isPressed) && parts.some(isWords));
    const pieces = [isRoomy(box) ? box : union(parts.map(node => node.area))];
    const card = this.node(isCell ? 'Cell' : 'Other', element, pieces, context, {
      children: parts,
      isCard: !isCell,
    });
    return card.length ? card : nodes;
  }

  container(element, nodes, context) {
    const isDialog = is(element, DIALOGS);
    const spins = element.ariaBusy === 'true';
    const box = () => [element.getBoundingClientRect()];
    const css = selectorsOf(element);
    if (spins) nodes.push(...this.node('ActivityIndicator', element, box(), context, {label: 'Loading'}));
    if (!isDialog && nodes.length === 1 && nodes[0].kind === 'StaticText') {
      nodes[0].identifier ||= identifierOf(element);
      nodes[0].css = [...(nodes[0].css ?? []), ...css];
    } else if (!isDialog && nodes.length === 1 && nodes[0].key === keys.get(element)) {
      // The element is a card.
      const identifier = testIdOf(element);
      Object.assign(nodes[0], {identifier, isCard: nodes[0].isCard && !identifier && !css.length});
    } else if (isDialog || testIdOf(element) || css.length) {
      const group = this.node('Other', element, box(), context, {
        identifier: testIdOf(element),
        children: isDialog ? unwrapped(nodes) : nodes,
      });
      if (isDialog) this.dialogs.push(...group);
      if (group.length) return group;
    }
    return nodes;
  }

  // Returns a list of one node, or of none if no scrolling could show it.
  node(kind, element, pieces, {clip}, fields) {
    const reachable = pieces.filter(piece => isRoomy(overlap(piece, clip.reach)));
    if (!reachable.length) return [];
    const area = overlap(union(reachable), clip.reach);
    const shown = reachable.filter(piece => isRoomy(overlap(overlap(piece, clip.reach), clip.view)));
    const node = {kind, area, children: [], key: element ? keyOf(element) : 0, ...fields};
    if (element && settings.css.length) node.css = selectorsOf(element);
    Object.defineProperty(node, 'line', {value: overlap(reachable[0], clip.reach)});
    this.count++;
    if (shown.length) {
      const piece = shown[Math.floor(shown.length / 2)];
      const part = overlap(overlap(piece, clip.reach), clip.view);
      node.hit = centreOf(part);
      if (kind === 'Switch' && area.right - area.left > WIDEST_TOGGLE) node.hit[0] = part.right - 33;
      if (!['ScrollView', 'Frame', 'Other'].includes(kind))
        this.probes.push({node, element: element ?? piece.owner});
    }
    return [node];
  }
}

// A row or control that is partly pushed aside, as by a swipe, keeps all its texts.
function clipOfWhole(control, clip) {
  const box = control.getBoundingClientRect();
  if (!isRoomy(overlap(box, clip.reach))) return clip;
  const {left, right} = union([box, clip.reach]);
  return {view: clip.view, reach: {...clip.reach, left, right}};
}

function continuesLine(element, style) {
  if (style.display === 'contents') return true;
  if (selectorsOf(element).length) return false;
  if (style.display !== 'inline' || ['br', 'svg'].includes(element.localName) || identifierOf(element))
    return false;
  return [style.marginLeft, style.marginRight, style.paddingLeft, style.paddingRight].every(
    gap => parseFloat(gap) < 2,
  );
}

const isSmall = element => element.getBoundingClientRect().height <= visualViewport.height / 4;

// A modal that only asks a question is an alert. One with a form in it is part of the page.
function promoteToAlert(dialog) {
  const parts = dialog.children;
  const asks =
    parts.some(node => node.kind === 'Button') &&
    parts.every(node => isPlain(node) || node.kind === 'Button');
  if (asks && parts.every(node => node.hit && !node.covered)) {
    Object.assign(dialog, {
      kind: 'Alert',
      label: parts.find(node => node.kind === 'StaticText')?.label ?? '',
    });
  }
}

// A selector that is no CSS could match nothing, so the page reads as an error that names it.
function selectorError() {
  try {
    return void selectorsOf(document.documentElement);
  } catch (error) {
    const [label, area] = [error.message.replace(/^.*?: /, ''), pageClip().view];
    const text = {kind: 'StaticText', label, area, hit: centreOf(area), key: 0, children: []};
    return {content: [text], layers: [], truncated: false, failed: true};
  }
}

function read() {
  const {content, layers, menu, truncated, failed: unread} = selectorError() ?? new Reading();
  const failed = unread || performance.getEntriesByType('navigation')[0]?.responseStatus >= 400;
  const title = getterOf(Document.prototype, 'title').call(document); // <img name=title> would hide it.
  return {
    title: tidy(title),
    view: pageClip().view,
    extents: extentsOfPage(),
    content,
    layers,
    menu,
    truncated,
    failed,
  };
}

// Returns where the own pixels of a child frame or a canvas lie in this frame.
function transformOf(element) {
  const box = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const scale = box.width / (element.offsetWidth || 1);
  return {
    key: keys.get(element) ?? 0,
    left: box.left + (element.clientLeft + parseFloat(style.paddingLeft)) * scale,
    top: box.top + (element.clientTop + parseFloat(style.paddingTop)) * scale,
    scale,
  };
}

// Says, for each point inside a child frame, whether something in this frame lies over it.
function coveredInFrame(key, points) {
  const element = elementsByKey.get(key);
  const untouched = points.map(point => !takesTouch(element, point));
  return withEverythingSolid(() =>
    points.map((point, index) => untouched[index] || isPaintedOver(element, point)),
  );
}
