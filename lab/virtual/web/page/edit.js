// Does what a phone's own pickers and keyboard would, and offers the phone this folder's functions.

const PICKED_TYPES = new Set(['date', 'time', 'datetime-local', 'month', 'week']);

function setValue(element, value) {
  // React replaces the element's own setter, and would then take the change for its own.
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(element, value);
  announce(element);
}

function announce(element) {
  element.dispatchEvent(new Event('input', {bubbles: true, composed: true}));
  element.dispatchEvent(new Event('change', {bubbles: true}));
}

const choosable = select => [...select.options].filter(option => !is(option, ':disabled') && !option.hidden);

function optionsOf(key) {
  return choosable(elementsByKey.get(key)).map(option => tidy(option.label));
}

// Turns a drop-down to the option with this text, or moves a range to this fraction.
function adjust(key, value) {
  const element = elementsByKey.get(key);
  if (is(element, ':disabled')) return;
  if (isDropDown(element)) {
    choosable(element).find(option => tidy(option.label) === value).selected = true;
    announce(element);
  } else if (element instanceof HTMLInputElement) {
    const [low, high] = rangeOf(element);
    setValue(element, low + Number(value) * (high - low));
  }
}

// Puts the caret at the end, or selects all that is to be deleted. Returns how the keys are to be pressed.
function readyForKeys(text, clears) {
  const element = focusedElement();
  if (element instanceof HTMLInputElement && PICKED_TYPES.has(element.type) && text !== '\n') {
    if (!element.readOnly) setValue(element, clears ? '' : text);
    return 'none';
  }
  if (isCodeBox(element)) return 'singly';
  if (clears) document.execCommand('selectAll');
  else getSelection().modify('move', 'forward', 'documentboundary');
  return 'together';
}

// A box for one character of a code passes the focus on, and may take a moment to.
function isCodeBox(element) {
  if (!(element instanceof HTMLInputElement)) return false;
  const isSquare = input => input.offsetWidth > 0 && input.offsetWidth < 1.6 * input.offsetHeight;
  const inputsNear = [...(parentOf(parentOf(element))?.querySelectorAll('input') ?? [])];
  return element.maxLength === 1 || (isSquare(element) && inputsNear.filter(isSquare).length > 2);
}

// Chromium's own pop-ups are windows that no screenshot shows, and they would swallow the next touch.
function withoutPopUp(event) {
  const target = focusTarget(event);
  if (event.defaultPrevented || !target) return;
  if (event.type === 'mousedown' && isDropDown(target)) {
    event.preventDefault();
    target.focus();
  } else if (
    event.type === 'click' &&
    (PICKED_TYPES.has(target.type) || ['color', 'file'].includes(target.type))
  ) {
    event.preventDefault();
  }
}

const focusTarget = event => event.composedPath().find(node => node.matches?.('input, select'));

addEventListener('mousedown', withoutPopUp);
addEventListener('click', withoutPopUp);

// Returns the key of the control that a tap at the point would press, or 0.
function controlAt([x, y]) {
  const {left, top} = pageClip().view;
  const control = stackAt(document, [left + x, top + y])[0]?.closest(
    'a, button, input, select, summary, [role=button], [onclick]',
  );
  return control ? keyOf(control) : 0;
}

// The browser cancels the pointer of a drag that it takes for a scroll.
let scrolling = false;
for (const type of ['pointerdown', 'pointercancel']) {
  addEventListener(type, event => event.isTrusted && (scrolling = type === 'pointercancel'), true);
}

function isScrolling() {
  const was = scrolling;
  scrolling = false; // The next drag may be in a frame, and unheard here.
  return was;
}

const FARTHEST = 1e7;
const stringify = JSON.stringify;

// Takes the value from its holder, since some libraries give every array a toJSON.
function sendable(key) {
  const value = this[key];
  if (typeof value === 'number') return Math.max(-FARTHEST, Math.min(value || 0, FARTHEST));
  return typeof value === 'string' ? value.toWellFormed() : value;
}

const offered = {
  status, read, transformOf, coveredInFrame, optionsOf, adjust, readyForKeys, controlAt, isScrolling,
  pinVisit,
};
Object.defineProperty(window, '__simlab', {
  value: Object.freeze({drawn, call: (name, args) => stringify(offered[name](...args) ?? null, sendable)}),
});
