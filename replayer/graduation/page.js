// Keeps the approval page current: the countdown, and a reload whenever the run moves on.
"use strict";

const ARMING_MS = 700; // So that a double click cannot approve the next card unread.
const form = document.querySelector("form");
const status = document.getElementById("status");
let deadline = performance.now() + 1000 * Number(form?.dataset.seconds);
let dead = false;

function close(why) {
  dead = true;
  for (const button of document.querySelectorAll("button")) button.disabled = true;
  status.textContent = why;
  status.className = "warning";
}

function tick() {
  if (dead) return;
  const left = Math.ceil((deadline - performance.now()) / 1000);
  if (left <= 0) return close("Nobody answered in time, so it is refused. It was not sent.");
  document.getElementById("left").textContent = `${left} s`;
}

async function follow() {
  for (;;) {
    const reply = await fetch(`${location.pathname}?after=${document.body.dataset.version}`);
    const state = await reply.json();
    if (String(state.version) !== document.body.dataset.version) return location.replace(location.pathname);
    deadline = performance.now() + 1000 * state.seconds;
  }
}

if (form) {
  const approve = form.querySelector("[value=approve]");
  approve.disabled = true;
  setTimeout(() => (approve.disabled = dead), ARMING_MS);
  setInterval(tick, 250);
}

// Leaving the page cuts the request short too, and that is no news.
let leaving = false;
addEventListener("beforeunload", () => (leaving = true));
follow().catch(() => leaving || close("The run no longer answers, so nothing can be approved here. Its terminal, or simlab flow status, says how it ended."));
