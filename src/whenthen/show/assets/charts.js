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

/** Draw a chart as wide as its figure. What its axes need is known only after a first try. */
async function draw(figure, definition) {
  const box = figure.querySelector(".chart");
  const room = box.clientWidth;
  const description = figure.querySelector("h3").textContent;
  let margin = drawings.get(box)?.margin ?? AXIS_ROOM;
  for (let tries = 0; tries < 3; tries++) {
    const width = Math.max(LEAST_WIDTH, room - margin);
    const view = await embed(box, definition, width, description);
    const excess = box.querySelector("svg").getAttribute("width") - room;
    drawings.set(box, { view, margin });
    if (excess <= 4 && excess > -24) break;
    margin += excess;
  }
  return drawings.get(box).view;
}

function withRows(definition, rows) {
  return { ...definition, datasets: { rows } };
}

/** A rule's series: its line or lane for each condition, then the outcomes and the strip. */
function onSeries(definition, trace, log, span) {
  const fill = (part) => {
    const row = { ...part, ...log.shared[part.shared] };
    if (row.kind === "line") return { ...row, time: log.edges.slice(0, -1) };
    const places = (cuts) => cuts.map((cut) => log.edges[cut]);
    return { ...row, start: places(row.start), end: places(row.end) };
  };
  const [line, lane, ...rest] = definition.vconcat;
  const conditions = trace.conditions.map((part, at) => ({
    ...(part.kind === "line" ? line : lane),
    name: `condition_${at}`,
    data: { values: [fill(part)] },
  }));
  return {
    ...withRows(definition, trace.outcomes.map(fill)),
    vconcat: [...conditions, ...rest],
    params: [{ ...definition.params[0], value: { x: span } }],
  };
}

/** A span scaled about its middle and moved by a share of its length, kept within the log. */
function zoomed([start, end], scale, move, edges) {
  const [first, last] = [edges[0], edges.at(-1)];
  const shortest = (8 * (last - first)) / edges.length;
  const length = Math.min(last - first, Math.max(shortest, (end - start) * scale));
  const from = (start + end - length) / 2 + move * length;
  const kept = Math.min(last - length, Math.max(first, from));
  return [kept, kept + length];
}
