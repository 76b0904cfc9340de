// Hands each figure to Bokeh. The page is marked as ready when all are drawn.
"use strict";

// Bokeh paints within a few frames of a change. But its throttle can drop a promise, and `ready` then
// never settles, though painting goes on. So the frames are counted as well.
const FRAMES_TO_PAINT = 30;

async function afterFrames(count) {
  while (count--) await new Promise(requestAnimationFrame);
}

function painted(view) {
  return Promise.race([view.ready, afterFrames(FRAMES_TO_PAINT)]);
}

async function drawFigure(figure, number) {
  const { item, data } = JSON.parse(figure.querySelector("script").textContent);
  const target = figure.querySelector(".plot");
  target.id = `plot-${number}`;
  const [view] = await Bokeh.embed.embed_item(item, target.id);
  if (data) figure.timeline = new Timeline(figure, view, data);
  await painted(view);
}

Promise.all([...document.querySelectorAll("figure")].map(drawFigure)).then(() => {
  requestAnimationFrame(() => (document.body.dataset.ready = "true"));
});
