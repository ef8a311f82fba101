// Works out which nodes of a reading are covered, and whether a menu is open over the rest.

// Marks the nodes that a touch would not reach, or that a person could not see.
function markCovered({probes, letsTouchesThrough}) {
  for (const {node, element} of probes) {
    node.covered ||= TOUCHED.has(node.kind) && node.enabled && !takesTouch(element, node.hit);
  }
  const look = () => {
    for (const {node, element} of probes) {
      const isDrawnByOthers = is(element, 'input, select') && getComputedStyle(element).opacity === '0';
      node.covered ||= !isDrawnByOthers && isPaintedOver(element, node.hit);
    }
  };
  if (letsTouchesThrough) withEverythingSolid(look);
  else look();
  for (const {node, element} of probes) {
    if (node.covered) keepTouchesOff(node);
    else if (node.kind === 'Cell') trimToUncovered(node, element);
  }
}

// A client takes a node for visible if any child is, and would then tap what covers its centre.
function keepTouchesOff(node) {
  const clear = node.children.filter(child => child.hit && !child.covered);
  if (node.kind === 'Cell' && clear.length) {
    const {area, hit} = clear.find(isPlain) ?? clear[0];
    Object.assign(node, {area, hit, covered: false});
    return;
  }
  cover(node);
}

function cover(node) {
  node.covered = Boolean(node.hit);
  node.children.forEach(cover);
}

// A client may touch any free part of a row, so its frame leaves out an end that is under a bar.
function trimToUncovered(row, element) {
  const [x, y] = row.hit;
  const {top, bottom} = overlap(row.area, pageClip().view);
  for (const edge of [top + 1, bottom - 1]) {
    let bar = stackAt(document, [x, edge])[0];
    if (!bar || holds(element, bar) || holds(bar, element)) continue;
    while (parentOf(bar) && !holds(parentOf(bar), element) && !isLifted(bar)) bar = parentOf(bar);
    const box = bar.getBoundingClientRect();
    if (box.bottom < y) row.area.top = Math.max(row.area.top, box.bottom);
    else if (box.top > y) row.area.bottom = Math.min(row.area.bottom, box.top);
  }
}

const isLifted = element => ['fixed', 'sticky', 'absolute'].includes(getComputedStyle(element).position);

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
    .map(({node, element}) => ({top: stackAt(document, node.hit)[0], element}))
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
    const popover = button.popoverTargetElement;
    const isExpanded = popover ? is(popover, ':popover-open') : button.ariaExpanded === 'true';
    if (!isExpanded || node.covered || !node.enabled || !isChoice(node)) continue;
    const list = popover ?? button.ariaControlsElements?.[0] ?? button.nextElementSibling;
    const panel = list && panels.find(({element}) => holds(element, list));
    if (!panel?.floats || holds(panel.element, button) || !panel.nodes.every(onlyOffers)) continue;
    const offers = controls.some(each => !each.node.covered && holds(list, each.element));
    if (offers) return {panel, button: node};
  }
  return undefined;
}

// Gives a menu the shape of an iOS popover: it lies over a region that takes every other touch.
function raiseMenu(reading, {panel, button, backdrop}) {
  const children = takeOut(reading, [...panel.nodes, ...unwrapped(panel.nodes)]);
  if (!children.length) return undefined; // A control around it has taken in its nodes.
  const outside = reading.probes.filter(
    ({node, element}) => node !== button && !holds(panel.element, element),
  );
  const isBehind = ({node, element}) => button || liesOver(backdrop, element, node.hit);
  for (const {node} of withEverythingSolid(() => outside.filter(isBehind))) cover(node);
  const inView = children.filter(node => node.hit).map(node => node.area);
  const area = overlap(union([panel.element.getBoundingClientRect(), ...inView]), pageClip().view);
  const toasts = outside.map(probe => probe.node).filter(node => !node.covered);
  return {
    popover: {kind: 'Popover', area, hit: centreOf(area), key: 0, children},
    above: takeOut(reading, toasts),
    button: button?.hit,
  };
}

// Removes these nodes from wherever they are in the reading, and returns the outermost of those it found.
function takeOut(reading, wanted) {
  const [items, found] = [new Set(wanted), []];
  const without = nodes =>
    nodes.filter(node => {
      if (items.has(node)) found.push(node);
      else node.children = without(node.children);
      return !items.has(node);
    });
  [reading.content, reading.layers] = [without(reading.content), without(reading.layers)];
  return found;
}
