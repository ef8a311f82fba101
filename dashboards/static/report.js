// A report holds its pages and pictures itself, and keeps its address after the "#".
"use strict";

{
  let pages = null;

  async function unpack() {
    const bytes = Uint8Array.from(atob(document.getElementById("pages").textContent), (each) => each.charCodeAt(0));
    const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(unzipped).json();
  }

  simlab.written = (address) => `#${address.pathname}${address.search}`;
  simlab.load = async (path) => {
    if (!(path in pages)) throw new Error("This report leaves it out, to stay small.");
    return pages[path];
  };
  simlab.thumbnail = (frame) => `data:image/webp;base64,${document.getElementById(`frame-${frame}`)?.textContent ?? ""}`;
  simlab.adopt = (fragment) => {
    for (const image of fragment.querySelectorAll("[data-frame]")) image.src = simlab.thumbnail(image.dataset.frame);
    return fragment;
  };

  async function show() {
    pages ??= await unpack();
    const isPage = (path) => pages[path.split("?")[0]]?.startsWith?.("<main");
    simlab.address = new URL([location.hash.slice(1), document.body.dataset.home].find(isPage), "file:///");
    const main = simlab.parse(pages[simlab.address.pathname]).querySelector("main");
    const step = simlab.address.searchParams.get("step");
    document.title = `${main.dataset.title} · simlab`;
    simlab.swap([main]);
    scrollTo(0, 0);
    if (step !== null && main.querySelector(`[data-item="${CSS.escape(step)}"]`)) await simlab.choose(step);
  }

  document.addEventListener("DOMContentLoaded", show);
  addEventListener("hashchange", show);
}
