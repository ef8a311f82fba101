// The studio's page. It only passes on what a person does; the server knows what that means.
"use strict";

{
  const [IDLE_MS, BUSY_MS, HOLD_MS, WHEEL_MS] = [700, 150, 500, 120];
  const LEAST_STROKE = 15; // Points.
  const byId = (id) => document.getElementById(id);
  const root = document.documentElement.dataset.root;
  const marks = () => document.querySelector("#phone .marks");
  let [pending, sent, shownUpTo] = [0, 0, 0];

  function showProblem(text) {
    byId("problem").hidden = !text;
    byId("problem").querySelector("pre").textContent = text ?? "";
    if (text) byId("problem").scrollIntoView({ block: "nearest" });
  }

  // Resolves to the answer, or to nothing if the order was refused.
  async function order(what) {
    const [isLook, number] = [what.do === "look", ++sent];
    if (!isLook) document.body.ariaBusy = ++pending > 0;
    try {
      const body = JSON.stringify({ revision: byId("controls").dataset.revision, ...what });
      const answer = await (await fetch(`${root}/orders`, { method: "POST", body })).json();
      if (!isLook) showProblem(answer.problem);
      if (answer.html) await show(answer.html, isLook ? number : ++sent);
      return answer.problem ? null : answer;
    } catch {
      showProblem("The studio is not answering. Anything unsaved was written beside the task's file.");
    } finally {
      if (!isLook) document.body.ariaBusy = --pending > 0;
    }
  }

  async function show(html, number) {
    const parts = simlab.parse(html);
    await simlab.pictures(parts);
    if (number < shownUpTo) return; // A later answer has overtaken it.
    shownUpTo = number;
    const isBeingEdited = (part) => part.id === "lines" && document.querySelector(".step textarea");
    const changed = [...parts.children].filter((part) => part.outerHTML !== simlab.served.get(part.id) && !isBeingEdited(part));
    // All of it waits for a later look, so that the click goes with the revision that the page showed.
    if (changed.some((part) => simlab.isPressed(part.id))) return;
    if (changed.length) simlab.swap(changed);
    if (changed.some((part) => part.id === "lines")) {
      const notable = document.querySelector("#lines .message") ?? document.querySelector(".offers") ?? document.querySelector(".cursor");
      simlab.reveal(notable, document.querySelector(".lines"));
    }
  }

  async function keepLooking() {
    for (;;) {
      await new Promise((done) => setTimeout(done, pending ? BUSY_MS : IDLE_MS));
      if (!document.hidden && !stroke) await order({ do: "look" });
    }
  }

  // The phone.

  let [stroke, wheel, asked, pointer] = [null, null, null, null];

  function pointOf(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(marks().getScreenCTM().inverse());
    return [x, y];
  }

  async function perform(gesture, revision = byId("phone").dataset.layout) {
    byId("asking").hidden = true;
    const answer = await order({ do: "gesture", gesture, revision });
    if (answer?.ask) ask(answer.ask, gesture.at);
    return answer;
  }

  function ask({ kind, name, filled, rect }, at) {
    const form = byId("asking");
    asked = { kind: kind === "value" ? "set" : "type", at, layout: byId("phone").dataset.layout };
    form.reset();
    form.elements.text.type = kind === "secret" ? "password" : "text";
    form.elements.clear.checked = filled;
    for (const option of form.querySelectorAll("[data-for-typing]")) option.hidden = kind === "value";
    byId("asked").textContent = `${kind === "value" ? "Set" : "Type into"} ${name || "the field"}`;
    form.style.top = `${Math.min(80, (100 * (rect[1] + rect[3] + 6)) / marks().viewBox.baseVal.height)}%`;
    form.hidden = false;
    form.elements.text.focus();
  }

  simlab.on("submit", "#asking", (form, event) => {
    event.preventDefault();
    const { text, clear, submit } = form.elements;
    perform({ kind: asked.kind, at: asked.at, text: text.value, clear: clear.checked, submit: submit.checked }, asked.layout);
    form.reset();
  });
  simlab.on("click", "#just-tap", () => perform({ kind: "just_tap", at: asked.at }, asked.layout));
  simlab.on("keydown", "#asking", (form, event) => (form.hidden = event.key === "Escape"));

  simlab.on("pointerdown", "#phone .marks", (_, event) => {
    if (event.button === 0) stroke = { at: pointOf(event), began: event.timeStamp, layout: byId("phone").dataset.layout };
  });
  document.addEventListener("pointermove", (event) => {
    if (stroke && !stroke.moved && isFar(stroke.at, pointOf(event))) stroke.moved = event.timeStamp;
  });
  document.addEventListener("pointercancel", () => (stroke = null));
  document.addEventListener("pointerup", (event) => {
    if (!stroke) return;
    const { at, began, moved, layout } = stroke;
    const [to, held] = [pointOf(event), (moved ?? event.timeStamp) - began > HOLD_MS];
    stroke = null;
    let kind = held ? "hold" : event.shiftKey ? "double" : "tap";
    if (isFar(at, to)) kind = held ? "drag" : "swipe";
    else if (document.body.dataset.clicks === "check") kind = "check";
    perform({ kind, at, to }, layout);
  });
  const isFar = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]) > LEAST_STROKE;

  simlab.on("contextmenu", "#phone .marks", (_, event) => {
    event.preventDefault();
    perform({ kind: "check", at: pointOf(event) });
  });

  // One turn of the wheel, with all its inertia, is one step.
  function onWheel(event) {
    if (!event.target.closest("#phone .marks")) return;
    event.preventDefault();
    const isNew = wheel === null;
    clearTimeout(wheel);
    wheel = setTimeout(() => (wheel = null), WHEEL_MS);
    if (isNew && !pending) perform({ kind: "wheel", at: pointOf(event), to: [event.deltaX, event.deltaY] });
  }
  document.addEventListener("wheel", onWheel, { passive: false });

  let describing = false;
  async function describe() {
    if (describing) return;
    describing = true;
    try {
      for (let at; at !== pointer; ) {
        at = pointer;
        showPointed(at && (await (await fetch(`${root}/element?x=${at[0]}&y=${at[1]}`)).json()));
      }
    } finally {
      describing = false;
    }
  }

  function showPointed(found) {
    const [role, label, id, tag] = byId("pointed").firstElementChild.children;
    ["x", "y", "width", "height"].forEach((name, at) => marks()?.querySelector(".hover").setAttribute(name, found?.rect[at] ?? 0));
    [role.textContent, label.textContent, id.textContent] = found ? [found.role, found.label, found.id && `#${found.id}`] : [];
    byId("target").textContent = found?.target ?? "";
    tag.hidden = !found?.target;
    tag.classList.toggle("risky", !found?.unique);
    tag.textContent = !found?.unique ? "only by position" : found.namesakes > 1 ? `unique among ${found.namesakes} of this name` : "unique";
  }

  simlab.on("pointermove", "#phone .marks", (_, event) => ((pointer = pointOf(event)), describe()));
  simlab.on("pointerout", "#phone .marks", () => ((pointer = null), describe()));

  // The task.

  function lineOf(element) {
    const step = element.closest(".step");
    return step ? { list: step.parentElement.dataset.list, at: Number(step.dataset.at) } : {};
  }

  simlab.on("click", "[data-do]", (button) => {
    const { at, to, text, json } = button.dataset;
    order({ do: button.dataset.do, ...lineOf(button), ...(at && { at: Number(at) }), to: Number(to ?? 0), text: json ? JSON.parse(json) : text });
  });

  simlab.on("click", "[data-edit]", (button) => {
    const [field, was] = [document.createElement("textarea"), JSON.parse(button.dataset.edit)];
    Object.assign(field, { value: was, rows: was.split("\n").length, spellcheck: false, ariaLabel: "The step" });
    button.closest(".step").draggable = false;
    button.replaceWith(field);
    field.focus();
    let busy = false;
    async function finish(keep) {
      if (busy) return;
      busy = true;
      const refused = keep && field.value !== was && !(await order({ do: "edit", ...lineOf(field), text: field.value }));
      if (refused) return (busy = false);
      field.closest(".step").draggable = true;
      field.replaceWith(button);
      await order({ do: "look" });
    }
    field.addEventListener("blur", () => finish(true));
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
      event.preventDefault();
      finish(event.key === "Enter");
    });
  });

  let dragged = null;
  simlab.on("dragstart", ".step", (step) => (dragged = lineOf(step)));
  simlab.on("dragover", ".step", (step, event) => lineOf(step).list === dragged?.list && event.preventDefault());
  simlab.on("drop", ".step", (step) => order({ do: "move", ...dragged, to: lineOf(step).at }));

  let sourceRevision = "";
  function showSource() {
    const { source, revision } = byId("controls").dataset;
    const field = byId("rewriting").elements.text;
    if (field.value !== field.defaultValue) return; // It holds changes that are not applied yet.
    [field.defaultValue, field.value, sourceRevision] = [JSON.parse(source), JSON.parse(source), revision];
  }

  async function applySource() {
    const field = byId("rewriting").elements.text;
    if (field.value === field.defaultValue) return true;
    if (!(await order({ do: "source", text: field.value, revision: sourceRevision }))) return false;
    field.defaultValue = field.value;
    showSource();
    return true;
  }

  const save = async () => (await applySource()) && order({ do: "save", text: byId("saving").elements.text.value });
  simlab.on("submit", "#saving, #adding, #rewriting", async (form, event) => {
    event.preventDefault();
    if (form.id === "saving") save();
    else if (form.id === "rewriting") applySource();
    else if (await order({ do: "add", text: form.elements.text.value })) form.reset();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });

  simlab.on("click", "[data-mode], [data-view]", async (button) => {
    if (button.dataset.view && !(await applySource())) return;
    for (const each of button.parentElement.children) each.ariaPressed = each === button;
    if (button.dataset.mode) document.body.dataset.clicks = button.dataset.mode;
    else for (const part of document.querySelectorAll("[data-shows]")) part.hidden = part.dataset.shows !== button.dataset.view;
  });

  document.addEventListener("simlab:shown", () => {
    const box = marks()?.viewBox.baseVal;
    if (box) byId("frame").parentElement.style.setProperty("--ratio", box.width / box.height);
    showSource();
    if (pointer) (pointer = [...pointer]), describe();
  });
  document.addEventListener("DOMContentLoaded", () => {
    simlab.noteServed(["saved", "phone", "controls", "notices", "lines"].map(byId));
    keepLooking();
  });
}
