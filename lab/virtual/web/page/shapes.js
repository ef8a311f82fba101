// Recognises what iOS has a type for and HTML has not: cards, pinned headers, and pages that an app has put away.

// Says whether a neighbour is built like the element: the same tag, classes and first part.
function hasLookalike(element) {
  const includes = (one, other) => [...other.classList].every(name => one.classList.contains(name));
  const hasParts = ({childNodes}) =>
    [...childNodes].filter(part => part.tagName || tidy(part.wholeText)).length > 1;
  const isAlike = other =>
    other?.localName === element.localName &&
    other.firstElementChild?.localName === element.firstElementChild?.localName &&
    hasParts(other) === hasParts(element) &&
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
