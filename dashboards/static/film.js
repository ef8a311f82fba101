// Fills the film strip: only what is in view, one picture at a time, after the step's own have loaded.
"use strict";

simlab.thumbnail = (frame) => `${document.documentElement.dataset.root}/thumbnails/${encodeURIComponent(frame)}`;

{
  const loaded = new Set();
  let filling = false;

  // Those in view that have no picture yet, the nearest to the middle first.
  function waiting() {
    const film = document.querySelector(".film");
    if (!film) return [];
    const view = film.getBoundingClientRect();
    const inView = (element) => {
      const { left, right } = element.getBoundingClientRect();
      return right > view.left && left < view.right;
    };
    const distance = (cell) => Math.abs(cell.getBoundingClientRect().x - view.x - view.width / 2);
    return [...film.querySelectorAll(".frames")]
      .filter(inView)
      .flatMap((run) => [...run.children])
      .filter((cell) => cell.dataset.thumbnail && !cell.firstElementChild && inView(cell))
      .sort((one, other) => distance(one) - distance(other));
  }

  function draw(cell) {
    const image = Object.assign(new Image(), { alt: "", src: simlab.thumbnail(cell.dataset.thumbnail) });
    cell.append(image);
    return image;
  }

  async function fill() {
    // A running session's strip is replaced at every step, and must not flicker.
    waiting().filter((cell) => loaded.has(cell.dataset.thumbnail)).forEach(draw);
    if (filling) return;
    filling = true;
    await Promise.allSettled([...document.querySelectorAll(".glass img")].map((image) => image.decode()));
    for (let cell; (cell = waiting()[0]); ) {
      await Promise.allSettled([draw(cell).decode()]);
      loaded.add(cell.dataset.thumbnail);
    }
    filling = false;
  }

  document.addEventListener("simlab:shown", fill);
  document.addEventListener("scroll", (event) => event.target.matches?.(".film") && fill(), true);
  addEventListener("resize", fill);
}
