// What every page has: the theme, copying, keys, and keeping a live page current.
"use strict";

// report.js replaces those that fetch or use the address, since a file has no server.
const simlab = {
  address: new URL(location.href), // With the step, the tab and the side that are showing.
  written: (address) => address,

  setParameter(name, value) {
    simlab.address.searchParams.set(name, value);
    try {
      history.replaceState(null, "", simlab.written(simlab.address));
    } catch {
      // Safari refuses while a key is held down, and so do some frames. Only the address bar falls behind.
    }
  },

  async load(path) {
    const response = await fetch(path);
    if (!response.ok) throw new Error(`The dashboard answered ${response.status}.`);
    return response.text();
  },

  adopt: (fragment) => fragment,

  parse(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    return simlab.adopt(template.content);
  },

  // Shows these elements in place of those with the same ids.
  swap(elements) {
    simlab.noteServed(elements);
    for (const element of elements) {
      const old = document.getElementById(element.id);
      const focused = old?.contains(document.activeElement) && document.activeElement.getAttribute("href");
      old?.replaceWith(element);
      if (focused) element.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
    }
    simlab.announce();
  },

  served: new Map(), // Each part's HTML before any script touched it.
  noteServed: (parts) => parts.forEach((part) => simlab.served.set(part.id, part.outerHTML)),
  isPressed: (id) => document.getElementById(id).matches(":active"), // To replace it now would lose the click.
  announce: () => document.dispatchEvent(new Event("simlab:shown")),

  // So that the old picture stays until the new one can be drawn.
  pictures(root) {
    const wanted = [...root.querySelectorAll(".glass img, .wall img")];
    const decoded = wanted.map((each) => Object.assign(new Image(), { src: each.getAttribute("src") }).decode());
    return Promise.race([Promise.allSettled(decoded), new Promise((done) => setTimeout(done, 250))]);
  },

  toast(text) {
    const toast = document.getElementById("toast");
    toast.textContent = text;
    clearTimeout(toast.timer);
    toast.timer = setTimeout(() => (toast.textContent = ""), 2000);
  },

  on(type, selector, handle) {
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    });
  },

  // `handle` returns false to leave the key to the browser.
  key(keys, handle) {
    document.addEventListener("keydown", (event) => {
      const elsewhere = event.target.closest("input, select, textarea, dialog") || event.defaultPrevented;
      if (!keys.includes(event.key) || elsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
      if (handle(event) !== false) event.preventDefault();
    });
  },
};

// Scrolls only the list that holds the element, never the page.
simlab.reveal = (element, list) => {
  const [inner, outer] = [element.getBoundingClientRect(), list.getBoundingClientRect()];
  const covered = list.querySelector("[data-sift]")?.offsetHeight ?? 0;
  if (inner.top < outer.top + covered || inner.bottom > outer.bottom) {
    list.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
  if (list.matches(".film") && (inner.left < outer.left || inner.right > outer.right)) {
    list.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
};

{
  const REFRESH_MS = 1000;
  const root = document.documentElement;

  // Storage throws in a sandboxed frame, where CI servers show reports.
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };
  root.dataset.theme = stored((storage) => storage.getItem("simlab-theme")) ?? "";
  simlab.on("click", "[data-theme-switch]", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "" : next;
    stored((storage) => storage.setItem("simlab-theme", root.dataset.theme));
  });

  simlab.on("click", "[data-copy]", async (button) => {
    const code = button.parentElement.querySelector("code");
    try {
      await navigator.clipboard.writeText(code.textContent);
      simlab.toast("Copied");
    } catch {
      getSelection().selectAllChildren(code);
      simlab.toast("Selected. The browser leaves the copying to you.");
    }
  });

  // Text that was cut to fit can be read by pointing at it.
  simlab.on("pointerover", ".clip, .item > span", (text) => {
    if (text.scrollWidth > text.clientWidth && !text.title && text.id !== "target") text.title = text.textContent.trim();
  });

  const showKeys = () => document.getElementById("keys")?.showModal();
  simlab.on("click", "[data-keys]", showKeys);
  simlab.on("click", "[data-close]", (button) => button.closest("dialog").close());
  simlab.key(["?"], showKeys);
  simlab.key(["/"], () => {
    const field = document.querySelector("[data-search]") ?? document.querySelector(".quick-search input");
    field?.select();
    field?.focus();
    return Boolean(field);
  });
  simlab.on("change", ".filters select", (select) => select.form.requestSubmit());

  const liveParts = (main) => [...main.querySelectorAll("[data-live]")];
  const ids = (main) => liveParts(main).map((part) => part.id).join();
  const tabs = (main) => main.querySelectorAll("[role=tab]").length;
  const inUse = (id) => {
    const selection = getSelection();
    const part = document.getElementById(id);
    return part.querySelector("details[open]:focus-within") || (!selection.isCollapsed && part.contains(selection.anchorNode));
  };

  async function refresh() {
    const address = simlab.address.href;
    const next = simlab.parse(await simlab.load(address)).querySelector("main");
    const main = document.querySelector("main");
    await simlab.pictures(next);
    if (address !== simlab.address.href) return;
    if (ids(next) !== ids(main) || tabs(next) !== tabs(main)) return location.reload();
    if (!ids(next) && next.textContent !== main.textContent) return location.reload();
    const changed = liveParts(next).filter((part) => part.outerHTML !== simlab.served.get(part.id));
    const free = changed.filter((part) => !inUse(part.id) && !simlab.isPressed(part.id));
    main.toggleAttribute("data-refresh", next.hasAttribute("data-refresh") || free.length < changed.length);
    if (free.length) simlab.swap(free);
  }

  async function keepCurrent() {
    while (document.querySelector("main[data-refresh]")) {
      await new Promise((done) => setTimeout(done, REFRESH_MS));
      if (document.hidden) continue;
      await refresh().catch(async () => {
        simlab.toast("The dashboard is not answering, so this may be out of date.");
        await new Promise((done) => setTimeout(done, REFRESH_MS / 2));
      });
    }
  }

  document.addEventListener("DOMContentLoaded", () => {
    simlab.noteServed(document.querySelectorAll("[data-refresh] [data-live]"));
    simlab.announce();
    keepCurrent();
  });
}
