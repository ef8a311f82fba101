// Links a screen's digest and tree to its screenshot, both ways, and offers an element's target.
"use strict";

{
  const SIDES = ["before", "after"];
  const shot = (side) => document.querySelector(`.shot[data-side="${side}"]`);
  const holder = (side) => document.querySelector(`[data-inspects="${side}"]`);
  const kind = () => (simlab.viewer().dataset.showing === "tree" ? "tree" : "digest");
  const lines = (side) => [...holder(side).querySelectorAll(`[data-lines="${kind()}"] [data-rect]`)];
  const rectOf = (line) => line.dataset.rect.split(" ").map(Number);
  const sideOf = (line) => line.closest("[data-inspects]").dataset.inspects;
  let pinned = null;

  function chosenSide() {
    const asked = simlab.address.searchParams.get("side");
    if (SIDES.includes(asked) && shot(asked).dataset.screen) return asked;
    return shot("after").dataset.screen ? "after" : "before";
  }

  function showSide(side) {
    for (const each of SIDES) {
      const button = document.querySelector(`[data-show="${each}"]`);
      button.setAttribute("aria-pressed", each === side);
      button.disabled = !shot(each).dataset.screen;
      holder(each).hidden = each !== side;
      shot(each).classList.toggle("inspected", each === side);
      for (const list of holder(each).querySelectorAll("[data-lines]")) list.hidden = list.dataset.lines !== kind();
    }
  }

  function chooseSide(side) {
    simlab.setParameter("side", side);
    showSide(chosenSide());
  }

  async function fill(side) {
    const [box, path] = [holder(side), shot(side).dataset.screen ?? ""];
    if (box.dataset.path === path) return;
    box.dataset.path = path;
    const screen = path ? simlab.parse(await simlab.load(path)) : "";
    if (box.dataset.path !== path || !box.isConnected) return;
    box.replaceChildren(screen);
    for (const list of box.querySelectorAll("[data-lines]")) {
      list.querySelectorAll("[data-rect]").forEach((line, index) => (line.tabIndex = index ? -1 : 0));
    }
    showSide(chosenSide());
    light(null);
  }

  function light(pointedAt) {
    const line = pointedAt ?? (pinned?.isConnected ? pinned : null);
    document.querySelector(".line.lit")?.classList.remove("lit");
    line?.classList.add("lit");
    for (const side of SIDES) {
      const rect = line && sideOf(line) === side ? rectOf(line) : [0, 0, 0, 0];
      const mark = shot(side).querySelector(".hover");
      ["x", "y", "width", "height"].forEach((name, index) => {
        mark?.setAttribute(name, index < 2 ? rect[index] : Math.max(rect[index], 0));
      });
    }
    document.getElementById("target").textContent = line?.dataset.target ?? "";
    document.querySelector(".picker [data-copy]").disabled = !line?.dataset.target;
  }

  function pin(line) {
    pinned?.classList.remove("pinned");
    pinned = line;
    pinned?.classList.add("pinned");
    light(line);
  }

  // The smallest thing under the pointer, and of two as small the one drawn later.
  function lineUnder(marks, event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(marks.getScreenCTM().inverse());
    let [found, least] = [null, Infinity];
    for (const line of lines(marks.closest(".shot").dataset.side)) {
      const [x, y, width, height] = rectOf(line);
      const inside = x <= point.x && point.x < x + width && y <= point.y && point.y < y + height;
      if (inside && width * height <= least && !line.matches(".unseen-node")) [found, least] = [line, width * height];
    }
    return found;
  }

  const MARKS = ".viewer:not(.pairs) .marks";
  simlab.on("pointermove", MARKS, (marks, event) => {
    const line = lineUnder(marks, event);
    showSide(marks.closest(".shot").dataset.side);
    light(line);
    if (line?.offsetParent) simlab.reveal(line, line.closest(".panes"));
  });
  simlab.on("click", MARKS, (marks, event) => {
    chooseSide(marks.closest(".shot").dataset.side);
    pin(lineUnder(marks, event));
  });
  simlab.on("pointerout", `${MARKS}, .line`, () => {
    showSide(chosenSide());
    light(null);
  });
  simlab.on("pointerover", ".line[data-rect]", light);
  simlab.on("focusin", ".line[data-rect]", pin);
  simlab.on("click", "[data-show]", (button) => chooseSide(button.dataset.show));

  simlab.key(["ArrowDown", "ArrowUp"], (event) => {
    if (!event.target.matches(".line")) return false;
    const all = lines(sideOf(event.target));
    all[all.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  });
  simlab.key(["b"], () => Boolean(holder("after")) && chooseSide(chosenSide() === "after" ? "before" : "after"));
  simlab.key(["c"], () => document.querySelector(".picker [data-copy]")?.click());

  document.addEventListener("simlab:shown", () => {
    if (!holder("after")) return;
    showSide(chosenSide());
    light(null);
    for (const side of SIDES) fill(side).catch((error) => simlab.toast(`The screen could not be loaded. ${error.message}`));
  });
}
