// Drawing. The definitions come whole from Python; only their rows and width are set here.

const AXIS_ROOM = 56;
const LEAST_WIDTH = 120;
const drawings = new Map();

async function embed(box, definition, width, description) {
  const spec = structuredClone(definition);
  Object.assign(spec.config.view, { continuousWidth: width, discreteWidth: width });
  spec.description = description;
  drawings.get(box)?.view?.finalize();
  return (await vegaEmbed(box, spec, { actions: false, renderer: "svg", defaultStyle: false })).view;
}

/** Draw a chart as wide as its figure, unless it has a width. Its axes' room is known after a try. */
async function draw(figure, definition) {
  const box = figure.querySelector(".chart");
  const room = box.clientWidth;
  const description = figure.querySelector("h3")?.textContent ?? String(definition.title?.text ?? "");
  let margin = drawings.get(box)?.margin ?? AXIS_ROOM;
  for (let tries = 0; tries < 3; tries++) {
    const width = Math.max(LEAST_WIDTH, room - margin);
    const view = await embed(box, definition, width, description);
    const excess = box.querySelector("svg").getAttribute("width") - room;
    drawings.set(box, { view, margin });
    if (definition.width || (excess <= 4 && excess > -24)) break;
    margin += excess;
  }
  return drawings.get(box).view;
}
