// Plays a failed session's film, from the step that is showing.
"use strict";

{
  const player = () => document.getElementById("player");
  const slider = () => player().querySelector("input");
  const frames = () => [...player().querySelector("template").content.children];
  let timer = null;
  let followed = null;

  function show(at) {
    const frame = frames()[at];
    slider().value = at;
    player().querySelector("img").src = frame.getAttribute("src") ?? simlab.thumbnail(frame.dataset.frame);
    player().querySelector("output").textContent = frame.alt;
    return Number(frame.dataset.ms);
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    if (player()) player().querySelector("button").textContent = "Play";
  }

  async function play(at) {
    const ms = show(at);
    const mine = (timer = setTimeout(() => {}));
    await player().querySelector("img").decode().catch(() => {});
    if (timer !== mine) return;
    timer = setTimeout(() => (at + 1 < frames().length ? play(at + 1) : pause()), ms);
  }

  simlab.on("click", "#player button", (button) => {
    if (timer !== null) return pause();
    button.textContent = "Pause";
    play(slider().value === slider().max ? 0 : Number(slider().value));
  });
  simlab.on("input", "#player input", (input) => {
    pause();
    show(Number(input.value));
  });

  document.addEventListener("simlab:shown", () => {
    const step = player() && !player().hidden && document.querySelector(".items [aria-current]").dataset.item;
    if (step === followed) return;
    followed = step;
    pause();
    if (step) show(frames().findIndex((frame, at, all) => at === all.length - 1 || +frame.dataset.step >= +step));
  });
}
