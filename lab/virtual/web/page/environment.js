// Pins the clock and randomness, and removes what could reach the network around the proxy.
// The files of this folder run as one function, whose argument is `settings`.

// A page may take any of these names for its own, as with `class Node` or `var scrollY`.
const {DOMMatrix, Document, Element, Event, Map, Node, Response, Set, URL} = window;
const {getComputedStyle, visualViewport} = window;
const {matches} = Element.prototype;
const is = (element, selector) => matches.call(element, selector); // A form's fields hide its methods.
const [scrollX, scrollY, innerWidth, innerHeight] = ['scrollX', 'scrollY', 'innerWidth', 'innerHeight'].map(
  name => getterOf(window, name).bind(window),
);

function getterOf(owner, name) {
  return Object.getOwnPropertyDescriptor(owner, name).get;
}

for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport']) delete window[name];
delete Navigator.prototype.serviceWorker;

// Calls `around(original, self, args)` in place of a method, if the page has it.
function intercept(owner, name, around) {
  if (typeof owner?.[name] === 'function') owner[name] = new Proxy(owner[name], {apply: around});
}

// A pinned clock moves only by what the page waits for. One that stood still would hang debouncers.
const pinned = {elapsed: 0};

function setClock(now) {
  const RealDate = Date;
  RealDate.now = now;
  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (original, args, kind) => Reflect.construct(original, args.length ? args : [now()], kind),
  });
  const formats = Intl.DateTimeFormat.prototype;
  const formatOf = getterOf(formats, 'format');
  Object.defineProperty(formats, 'format', {
    get() {
      return (date = now()) => formatOf.call(this)(date);
    },
  });
  intercept(formats, 'formatToParts', (original, self, [date = now()]) => original.call(self, date));
}

if (settings.clock !== null) {
  setClock(() => Math.floor(settings.clock + pinned.elapsed));
  // Vue drops an event that is no younger than its listener.
  for (const type of ['pointerdown', 'keydown']) addEventListener(type, () => (pinned.elapsed += 10), true);
}

// Draws every random value from `next`, which gives 32 bits at a time.
function setRandomness(next) {
  Math.random = () => next() / 2 ** 32;
  intercept(Crypto.prototype, 'getRandomValues', (original, self, [array]) => {
    original.call(self, array); // It throws for what it cannot fill.
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.forEach((_, index) => (bytes[index] = next()));
    return array;
  });
  intercept(Crypto.prototype, 'randomUUID', () =>
    'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, place =>
      (place === 'x' ? next() % 16 : 8 + (next() % 4)).toString(16),
    ),
  );
}

if (settings.seed !== null) {
  // Each page of a visit has its own sequence, or an app would make the same "unique" id twice.
  let state = settings.seed >>> 0;
  for (const character of `${history.length}${location.pathname}`) {
    state = (Math.imul(state, 31) + character.codePointAt(0)) >>> 0;
  }
  setRandomness(() => {
    // SplitMix32.
    state = (state + 0x9e3779b9) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return (mixed ^ (mixed >>> 15)) >>> 0;
  });
}

// A recorded session gives each page 128 bits of its own, and a replay sets the running clock back.
function pinVisit(seed, shift) {
  if (shift && settings.clock === null) {
    const realNow = Date.now;
    setClock(() => Math.floor(realNow() + shift));
  }
  if (settings.seed !== null || window !== top) return;
  let [a, b, c, d] = seed.match(/.{8}/g).map(part => parseInt(part, 16));
  setRandomness(() => {
    // SFC32.
    const drawn = (a + b + d) | 0;
    [a, b, c, d] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + drawn) | 0, (d + 1) | 0];
    return drawn >>> 0;
  });
}
