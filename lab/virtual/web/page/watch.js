// Knows what the page has yet to do, so that the phone says "at rest" only when it is.

const BRIEF_DELAY = 600; // Milliseconds. A debounce is waited for; a toast's lifetime is not.
const LONGEST_CHAIN = 3; // A timer that keeps setting the next one is a loop, not an answer.
const native = {
  setTimeout: setTimeout.bind(window),
  nextFrame: requestAnimationFrame.bind(window),
  log: console.debug.bind(console),
};
const scheduled = new Map(); // Whether each callback that is still to come is brief.
const shadows = new WeakMap(); // By host, closed ones too.
const listening = new WeakSet(); // Elements with a click listener.
const watched = new Set();
let changes = 0;
let promises = 0;
let chain = 0;
let firing = null; // The timer whose callback is running, or whose promises are.
let unpredictable = false; // The page uses something that can wake it at any moment.

const changed = () => void changes++;
const mutated = () => (changed(), sampleSoon());
const mutations = new MutationObserver(mutated);

function watch(root) {
  if (watched.has(root)) return;
  watched.add(root);
  changed();
  mutations.observe(root, {subtree: true, childList: true, attributes: true, characterData: true});
  for (const type of ['scroll', 'focusin', 'focusout', 'input']) root.addEventListener(type, changed, true);
}

function watchTimer(start, cancel, family, {repeats = false, usualDelay = 0} = {}) {
  intercept(window, start, (original, _, [callback, ...rest]) => {
    if (typeof callback !== 'function') {
      unpredictable = true;
      return original.call(window, callback, ...rest);
    }
    const delay = Number(rest[0]) || usualDelay;
    const depth = chain + 1;
    let due = pinned.elapsed + delay;
    function run(...args) {
      if (!repeats) scheduled.delete(family + id);
      pinned.elapsed = Math.max(pinned.elapsed, due);
      due += delay;
      chain = repeats ? LONGEST_CHAIN : depth;
      if (family === 'timer' && delay > 0) noteFiring(repeats);
      try {
        return callback.apply(this, args);
      } finally {
        chain = 0;
      }
    }
    const id = original.call(window, run, ...rest);
    scheduled.set(family + id, !repeats && delay <= BRIEF_DELAY && depth <= LONGEST_CHAIN);
    return id;
  });
  intercept(window, cancel, (original, _, [id]) => {
    scheduled.delete(family + id);
    return original.call(window, id);
  });
}

function noteFiring(repeats) {
  if (!firing) native.setTimeout(() => (firing = null));
  firing = {repeats};
}

// A poll is a request that a timer repeats. Unless the timer is an interval, the count starts again with
// each touch or key, so that a debounced search is waited for every time.
const timedRequests = new Map(); // By method and path: how many inputs had come when a timer last sent it.
const polled = new WeakSet(); // The responses to polls.
let inputs = 0;

function announceIfPoll(method, address) {
  if (!firing || !URL.canParse?.(address, document.baseURI)) return false;
  const url = new URL(address, document.baseURI);
  const request = `${method} ${url.origin}${url.pathname}`;
  const isPoll = firing.repeats ? timedRequests.has(request) : timedRequests.get(request) === inputs;
  timedRequests.set(request, inputs);
  if (isPoll) native.log(settings.pollNotice + url.href.split('#')[0]); // It reaches the phone before the request.
  return isPoll;
}

function watchPolls() {
  for (const type of ['pointerdown', 'keydown', 'input']) {
    addEventListener(type, event => event.isTrusted && (inputs++, (firing = null)), true);
  }
  intercept(window, 'fetch', (original, self, args) => {
    const [target, options] = args;
    const isPoll = announceIfPoll(options?.method ?? target?.method ?? 'GET', target?.url ?? target);
    const answer = Reflect.apply(original, self, args);
    return isPoll ? answer.then(response => (polled.add(response), response)) : answer;
  });
  afterCall(XMLHttpRequest.prototype, 'open', (_, [method, address]) => announceIfPoll(method, address));
}

const inBackground = response =>
  polled.has(response) || settings.background.some(start => response.url.startsWith(start));

function watchPromises(owner, names, isAwaited = () => true) {
  for (const name of names) {
    intercept(owner, name, (original, self, args) => {
      const promise = Reflect.apply(original, self, args);
      if (!isAwaited(self)) {
        unpredictable = true;
        return promise;
      }
      promises++;
      return promise.finally(() => {
        promises--;
        changed();
      });
    });
  }
}

function afterCall(owner, name, notice) {
  intercept(owner, name, (original, self, args) => {
    const result = Reflect.apply(original, self, args);
    notice(self, args, result);
    return result;
  });
}

// An answer that a script reads piece by piece is as unfinished as one that it reads whole.
function watchStreamedAnswers() {
  const awaited = new WeakSet(); // Bodies, and the streams and readers that they feed.
  const streams = ReadableStream.prototype;
  const bodyOf = getterOf(Response.prototype, 'body');
  Object.defineProperty(Response.prototype, 'body', {
    get() {
      const body = bodyOf.call(this);
      if (body && this.url && !inBackground(this)) awaited.add(body);
      return body;
    },
  });
  const iterators = streams.values && Object.getPrototypeOf(new ReadableStream().values());
  for (const method of ['getReader', 'pipeThrough', 'tee', 'values', Symbol.asyncIterator]) {
    afterCall(streams, method, (stream, _, fed) => {
      if (awaited.has(stream)) for (const each of [fed].flat()) awaited.add(each);
    });
  }
  const readers = [ReadableStreamDefaultReader.prototype, ReadableStreamBYOBReader.prototype];
  for (const owner of [streams, iterators, ...readers]) {
    watchPromises(owner, ['pipeTo', 'next', 'read'], each => awaited.has(each));
  }
}

const markUnpredictable = () => void (unpredictable = true);

watch(document);
watchTimer('setTimeout', 'clearTimeout', 'timer');
watchTimer('setInterval', 'clearInterval', 'timer', {repeats: true, usualDelay: 1});
watchTimer('requestAnimationFrame', 'cancelAnimationFrame', 'frame', {usualDelay: 16});
watchTimer('requestIdleCallback', 'cancelIdleCallback', 'idle');
const WHOLE_BODY = ['json', 'text', 'blob', 'arrayBuffer', 'bytes', 'formData'];
watchPromises(Response.prototype, WHOLE_BODY, response => !inBackground(response));
watchStreamedAnswers();
watchPolls();
afterCall(AbortSignal, 'timeout', markUnpredictable);
watchPromises(Blob.prototype, ['text', 'arrayBuffer', 'bytes']);
watchPromises(WebAssembly, ['compile', 'instantiate', 'compileStreaming', 'instantiateStreaming']);
watchPromises(window.SubtleCrypto?.prototype, Object.keys(window.SubtleCrypto?.prototype ?? {}));
watchPromises(window.Scheduler?.prototype, ['postTask', 'yield']);
afterCall(MessagePort.prototype, 'postMessage', changed); // React yields this way while it renders.
addEventListener('message', changed);
afterCall(Element.prototype, 'attachShadow', (host, _, root) => {
  shadows.set(host, root);
  watch(root);
});
afterCall(EventTarget.prototype, 'addEventListener', (target, [type]) => {
  if (type === 'click' && target instanceof Element) listening.add(target);
});
for (const [kind, methods] of Object.entries({
  IDBFactory: ['open'],
  CacheStorage: ['open', 'match'],
  LockManager: ['request'],
  ReadableStream: ['getReader', 'pipeTo', 'pipeThrough', 'values', Symbol.asyncIterator],
  Geolocation: ['getCurrentPosition', 'watchPosition'],
})) {
  for (const method of methods) afterCall(window[kind]?.prototype, method, markUnpredictable);
}
for (const kind of ['WebSocket', 'EventSource', 'Worker', 'SharedWorker', 'BroadcastChannel', 'FileReader']) {
  if (!window[kind]) continue;
  window[kind] = new Proxy(window[kind], {
    construct(...args) {
      markUnpredictable();
      return Reflect.construct(...args);
    },
  });
}

// A blinking caret or a fading highlight would make equal screens look different.
const STEADY_LOOK =
  '* { caret-color: transparent !important; -webkit-tap-highlight-color: transparent !important }';
const steadyLooks = new WeakMap();

function sheetOf(rules) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(rules);
  return sheet;
}

// A pop-up or frame keeps its window, and so this script, when its first page replaces the blank one.
function currentRoots() {
  watch(document);
  for (const root of watched) {
    if ((root.ownerDocument ?? root) !== document) watched.delete(root);
  }
  return [...watched].filter(root => root.isConnected);
}

function status() {
  if (mutations.takeRecords().length) mutated();
  if (!document.adoptedStyleSheets.includes(steadyLooks.get(document))) {
    steadyLooks.set(document, sheetOf(STEADY_LOOK));
    document.adoptedStyleSheets.push(steadyLooks.get(document));
  }
  const roots = currentRoots();
  const running = roots.flatMap(root => root.getAnimations()).filter(each => each.playState === 'running');
  const playing = roots.some(root => [...root.querySelectorAll('video, audio')].some(each => !each.paused));
  const refresh = parseInt(document.querySelector('meta[http-equiv=refresh i]')?.content);
  const ends = animation => animation.effect?.getComputedTiming().endTime <= 1000;
  const live = unpredictable || scheduled.size > 0 || running.length > 0 || playing || refresh >= 0;
  if (!live) sampleText(); // Before the phone calls itself idle.
  return {
    stamp: `${performance.timeOrigin} ${changes} ${visualViewport.pageLeft} ${visualViewport.pageTop}`,
    loading: document.readyState !== 'complete' || promises > 0 || document.fonts.status === 'loading',
    finishing: [...scheduled.values()].includes(true) || running.some(ends) || refresh === 0,
    live,
  };
}

// Resolves once what has been asked for so far is drawn.
function drawn() {
  return new Promise(done => {
    native.nextFrame(() => native.nextFrame(() => done()));
    native.setTimeout(done, 1000);
  });
}
