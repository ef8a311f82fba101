// Recognises what iOS has a type for and HTML has not: cards, menus, and pages that an app has put away.

const MOST_IN_A_CARD = 16;

// Says whether a neighbour is built like the element: the same tag, classes and first part.
function hasLookalike(element) {
  const includes = (one, other) => [...other.classList].every(name => one.classList.contains(name));
  const isAlike = other =>
    other?.localName === element.localName &&
    other.firstElementChild?.localName === element.firstElementChild?.localName &&
    !other.className === !element.className &&
    (includes(element, other) || includes(other, element));
  return isAlike(element.previousElementSibling) || isAlike(element.nextElementSibling);
}

function isDrawnAsBox(element, style) {
  const isFramed = style.borderTopWidth !== '0px' && style.borderLeftWidth !== '0px';
  return isFramed || style.boxShadow !== 'none' || isPainted(style) || is(element, 'article, [role=article]');
}

// Says whether the app has marked a page as not in use, and no part of it can be seen.
// The page behind a dialog has the same marks, but shows around the dialog.
function isPutAway(element) {
  if (element.ariaHidden !== 'true' && element.inert !== true) return false;
  const {view} = pageClip();
  const box = element.getBoundingClientRect();
  if (box.width < (view.right - view.left) / 2 || box.height < (view.bottom - view.top) / 2) return false;
  if (box.right <= view.left + 1 || box.left >= view.right - 1) return true;
  const part = overlap(box, view);
  if (!isRoomy(part)) return false;
  const stack = stackAt(document, centreOf(part));
  const depth = stack.findIndex(other => holds(element, other));
  // Hit tests pass over an inert page. What comes after it in the document is then taken to lie over it.
  const follows = other => element.compareDocumentPosition(other) === Node.DOCUMENT_POSITION_FOLLOWING;
  const over = depth < 0 ? stack.filter(follows) : stack.slice(0, depth);
  return over.some(cover => isOpaque(cover) && encloses(cover.getBoundingClientRect(), part));
}

// Says whether a sticky element is now held at the edge of what scrolls.
function isStuck(element, style, {view}) {
  if (style.position !== 'sticky') return false;
  const box = element.getBoundingClientRect();
  const gaps = [
    box.top - view.top - parseFloat(style.top),
    view.bottom - box.bottom - parseFloat(style.bottom),
  ];
  return isRoomy(overlap(box, view)) && gaps.some(gap => gap < 1);
}

function isOpaque(element) {
  for (let around = element; around; around = parentOf(around)) {
    if (getComputedStyle(around).opacity !== '1') return false;
  }
  return alphaOf(getComputedStyle(element).backgroundColor) === 1;
}

// Finds the open menu, popover or sheet among `panels`, the positioned elements, which come inner ones first.
// Returns its panel, with its backdrop or else the node of its button.
function findMenu(panels, probes) {
  const controls = probes.filter(({node}) => TOUCHED.has(node.kind));
  return menuOverBackdrop(panels, probes, controls) ?? menuOfButton(panels, controls);
}

// A backdrop fills the view, shows nothing but the panel, and takes the touches meant for the controls behind it.
function menuOverBackdrop(panels, probes, controls) {
  const {view} = pageClip();
  const fillsView = element => encloses(element.getBoundingClientRect(), view);
  const backdrop = controls
    .filter(({node}) => node.covered || !node.enabled)
    .map(({node, element}) => ({top: stackAt(document, node.aim)[0], element}))
    .find(({top, element}) => top && !holds(top, element) && fillsView(top))?.top;
  if (!backdrop) return undefined;
  const isInFront = ({node, element}) =>
    !node.covered && ((TOUCHED.has(node.kind) && node.enabled) || holds(backdrop, element));
  const front = probes.filter(isInFront).map(probe => probe.element);
  const holdsFront = ({element}) => !fillsView(element) && front.every(each => holds(element, each));
  const panel = front.length ? panels.findLast(holdsFront) : undefined;
  return panel && {panel, backdrop};
}

// A drop-down floats, offers only choices, and belongs to a button that says that it is expanded.
function menuOfButton(panels, controls) {
  const isChoice = node => ['Button', 'Link'].includes(node.kind);
  const onlyOffers = node => isChoice(node) || (!TOUCHED.has(node.kind) && node.children.every(onlyOffers));
  for (const {node, element: button} of controls) {
    if (button.ariaExpanded !== 'true' || node.covered || !node.enabled || !isChoice(node)) continue;
    const list = button.ariaControlsElements?.[0] ?? button.nextElementSibling;
    const panel = list && panels.find(({element}) => holds(element, list));
    if (!panel?.floats || holds(panel.element, button) || !panel.nodes.every(onlyOffers)) continue;
    const offers = controls.some(each => !each.node.covered && holds(list, each.element));
    if (offers) return {panel, button: node};
  }
  return undefined;
}
