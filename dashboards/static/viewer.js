// Moving through the steps of a session or the rows of a comparison, and through a session's tabs.
"use strict";

simlab.viewer = () => document.querySelector("[data-viewer]");

{
  const items = () => [...document.querySelectorAll(".items [data-item]")];
  const current = () => document.querySelector(".items [aria-current]");
  let revealed = null;
  let wanted = null;

  function revealCurrent() {
    revealed = { viewer: simlab.viewer(), number: current().dataset.item };
    for (const each of simlab.viewer().querySelectorAll("[data-item][aria-current]")) {
      simlab.reveal(each, each.closest(".items, .film"));
    }
  }

  function mark(viewer, number) {
    const hadFocus = document.activeElement.closest(".items");
    current().tabIndex = -1;
    for (const each of viewer.querySelectorAll("[data-item][aria-current]")) each.removeAttribute("aria-current");
    for (const each of viewer.querySelectorAll(`[data-item="${number}"]`)) each.setAttribute("aria-current", "true");
    current().tabIndex = 0;
    if (hadFocus) current().focus({ preventScroll: true });
    revealCurrent();
  }

  async function choose(number) {
    const [viewer, detailed, busy] = [simlab.viewer(), current().dataset.item, wanted !== null];
    mark(viewer, number);
    wanted = number;
    if (!busy) await catchUp(viewer, detailed);
  }

  // One request at a time, so that a held key does not queue hundreds.
  async function catchUp(viewer, detailed) {
    try {
      for (let shown = null; shown !== wanted; ) {
        shown = wanted;
        simlab.setParameter(viewer.dataset.viewer, shown);
        const parts = simlab.parse(await simlab.load(viewer.dataset.parts + shown));
        await simlab.pictures(parts);
        if (!viewer.isConnected) return;
        if (shown === wanted) simlab.swap([...parts.children]);
      }
    } catch (error) {
      // The list goes back to the step whose details are showing.
      mark(viewer, detailed);
      simlab.setParameter(viewer.dataset.viewer, detailed);
      simlab.toast(`That step could not be loaded. ${error.message}`);
    } finally {
      wanted = null;
    }
  }
  simlab.choose = choose;

  simlab.on("click", "[data-item], [data-go]", (link, event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(link.dataset.item ?? link.dataset.go);
  });

  function move(keys, pick) {
    simlab.key(keys, (event) => {
      const scrollsItself = event.key.length > 1 && event.target.closest(".inspector, .changes");
      if (!simlab.viewer() || scrollsItself) return false;
      const all = items().filter((each) => !each.hidden || each === current());
      const next = pick(all, all.indexOf(current()));
      if (next) choose(next.dataset.item);
    });
  }
  move(["j", "ArrowDown", "ArrowRight"], (all, at) => all[at + 1]);
  move(["k", "ArrowUp", "ArrowLeft"], (all, at) => all[at - 1]);
  move(["Home"], (all) => all[0]);
  move(["End"], (all) => all.at(-1));
  move(["f"], (all, at) => [...all.slice(at + 1), ...all].find((each) => "notable" in each.dataset));

  function sift() {
    const field = document.querySelector("[data-sift]");
    const words = field?.value.toLowerCase().split(" ").filter(Boolean) ?? [];
    const list = field?.closest(".items");
    if (!words.length && !list?.matches(".sifted")) return;
    list.classList.toggle("sifted", words.length > 0);
    for (const each of items()) {
      const text = each.querySelector("span").textContent.toLowerCase();
      each.hidden = !words.every((word) => text.includes(word));
    }
  }
  simlab.on("input", "[data-sift]", (field) => {
    sift();
    if (!field.value) revealCurrent();
  });
  simlab.on("keydown", "[data-sift]", (field, event) => {
    const first = event.key === "Enter" && items().find((each) => !each.hidden);
    if (!first) return;
    event.preventDefault();
    choose(first.dataset.item);
  });

  // A request's headers and bodies are redacted only when somebody asks for them.
  simlab.on("click", "[data-loads] > summary", async ({ parentElement: request }) => {
    try {
      if (!request.open) request.querySelector("pre").textContent = await simlab.load(request.dataset.loads);
    } catch (error) {
      simlab.toast(`That request could not be loaded. ${error.message}`);
    }
  });

  const tabs = () => [...document.querySelectorAll("[role=tab]")];

  function showTab() {
    const asked = simlab.address.searchParams.get("tab");
    const chosen = tabs().find((tab) => tab.dataset.tab === asked) ?? tabs()[0];
    if (!chosen) return;
    const name = (simlab.viewer().dataset.showing = chosen.dataset.tab);
    for (const tab of tabs()) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
    }
    for (const pane of document.querySelectorAll("[data-pane]")) pane.hidden = !pane.dataset.pane.includes(name);
  }

  function chooseTab(tab) {
    if (!tab) return false;
    simlab.setParameter("tab", tab.dataset.tab);
    if (document.activeElement.closest(".inspector")) tab.focus();
    document.querySelector(".panes").scrollTo(0, 0);
    simlab.announce();
  }
  simlab.on("click", "[role=tab]", chooseTab);
  simlab.key([..."123456789"], (event) => chooseTab(tabs()[event.key - 1]));
  simlab.key(["ArrowLeft", "ArrowRight"], (event) => {
    const at = tabs().indexOf(event.target);
    return at >= 0 && chooseTab(tabs().at((at + (event.key === "ArrowRight" ? 1 : -1)) % tabs().length));
  });

  function fitScreens() {
    const stage = document.getElementById("stage");
    const ratio = (marks) => marks.viewBox.baseVal.width / marks.viewBox.baseVal.height;
    const first = stage.querySelector(".marks");
    if (first) stage.style.setProperty("--ratio", ratio(first));
    for (const marks of stage.querySelectorAll(".marks")) marks.closest(".shot").style.setProperty("--ratio", ratio(marks));
  }

  document.addEventListener("simlab:shown", () => {
    if (!simlab.viewer()) return;
    sift();
    showTab();
    fitScreens();
    if (revealed?.viewer !== simlab.viewer() || revealed.number !== current().dataset.item) revealCurrent();
  });
}
