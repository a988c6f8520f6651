// The chosen rule on the log: the close-up, a cursor that reads out a row, and the episodes.

const FEWEST_ROWS = 8;
const viewer = { trace: null, span: null, cursor: null, episode: -1 };
const seriesBox = find("#series .chart");
const episodeList = find("#episode");

function seriesRows(span) {
  const { trace } = viewer;
  const parts = groups(trace, span);
  const rows = (panels) => panels.map((panel) => drawnRow(panel, trace, parts));
  const panels = rows(trace.panels).map((row, at) => [`panel_${at}`, [row]]);
  return { ...Object.fromEntries(panels), outcomes: rows(trace.outcomes) };
}

const wholeLog = () => [viewer.trace.edges[0], viewer.trace.edges.at(-1)];

async function drawSeries() {
  if (!viewer.trace) return;
  const [line, lane, ...rest] = charts.series.vconcat;
  const panels = viewer.trace.panels.map(({ kind }, at) => ({
    ...(kind === "line" ? line : lane),
    name: `condition_${at}`,
    data: { name: `panel_${at}` },
  }));
  const view = await draw(find("#series"), {
    ...charts.series,
    datasets: { ...seriesRows(viewer.span), strip: viewer.strip },
    vconcat: [...panels, ...rest],
    params: [{ ...charts.series.params[0], value: { x: viewer.span } }],
  });
  const { trace } = viewer;
  view.addSignalListener("zoom", (_, { start }) => {
    if (viewer.trace !== trace) return;
    const span = start ? start.map(Number).sort((a, b) => a - b) : wholeLog();
    viewer.span = span;
    later(async () => {
      // A drag outruns the drawing, and only its latest span matters.
      if (viewer.span !== span) return;
      for (const [name, rows] of Object.entries(seriesRows(span))) view.data(name, rows);
      await view.runAsync();
      showSpan();
    });
  });
  showSpan();
}

function showSpan() {
  const { trace, span } = viewer;
  const [first, last] = [span[0], span[1] - trace.step / 2].map((place) => bucketAt(trace, place));
  const rows = trace.cuts[last + 1] - trace.cuts[first];
  const exact = rows <= last + 1 - first;
  const thinned = exact ? "" : " Thinned here; go to an episode to see every row.";
  find("#shown").textContent = `${quantity(rows, "row")} from ${moment(trace.times, first)}.${thinned}`;
  showCursor();
}

/** Look at a length of the log around a place, kept within the log. */
function lookAt(middle, wanted) {
  const [first, last] = wholeLog();
  const length = Math.min(last - first, Math.max(FEWEST_ROWS * viewer.trace.step, wanted));
  const start = Math.min(last - length, Math.max(first, middle - length / 2));
  const span = (viewer.span = [start, start + length]);
  later(() => viewer.span === span && drawSeries());
}

function zoom(scale, move) {
  const [start, end] = viewer.span;
  const place = viewer.trace.edges[viewer.cursor];
  const middle = scale < 1 && inSight(place) ? place : (start + end) / 2;
  lookAt(middle + move * (end - start), scale * (end - start));
}

const inSight = (place) => place >= viewer.span[0] && place < viewer.span[1];
/** Where the outcomes' lanes are on the screen. They span the time axis. */
const lanes = () => seriesBox.querySelector(".role-mark[class*=zoom_ground]")?.getBoundingClientRect();

/** What the cursor's bucket holds: a heading, and a line for each reading. */
function readout(trace, bucket) {
  const rows = rowsIn(trace, bucket);
  if (!rows) return [make("b", {}, "A gap in the log")];
  const [held, missed] = [trace.held[bucket], trace.missed[bucket]];
  const value = ({ name, low, high, labels, derived }) => {
    const shown = (at) => (labels ? labels[at] : derived && at ? Number(at.toPrecision(8)) : at);
    const [least, most] = [shown(low[bucket]), shown(high[bucket])];
    const range = labels ? "several values" : `${least} to ${most}`;
    return make("p", {}, `${name}: `, make("b", {}, `${least === most ? (least ?? "missing") : range}`));
  };
  const time = moment(trace.times, bucket);
  const heading = (text) => make("p", { className: "moment" }, text);
  const [when, then] = [trace.when.map(value), trace.then.map(value)];
  if (rows > 1) {
    const counts = `Held ${whole(held)}, missed ${whole(missed)}`;
    return [heading(`${whole(rows)} rows from ${time}`), ...when, ...then, heading(counts)];
  }
  const { wall, row } = trace.outcome_times;
  const until = trace.due && missed ? "not by " : "";
  const outcome = (wall ?? row)[bucket] === null
    ? [heading("THEN: no row at that time")]
    : [heading(`THEN, ${until}${moment(trace.outcome_times, bucket)}`), ...then];
  const idle = trace.unknown[bucket] ? "Outcome unknown" : trace.idle;
  const verdict = held ? "Held" : missed ? "Missed" : idle;
  const className = held ? "held" : missed ? "missed" : "";
  return [heading(`WHEN, ${time}`), ...when, ...outcome, make("p", { className }, verdict)];
}

function showCursor() {
  const { trace, cursor, span } = viewer;
  const [mark, due, tip, axis] = [find("#cursor"), find("#due"), find("#readout"), lanes()];
  const [from, to] = [trace.edges[cursor], trace.edges[cursor + 1]];
  mark.hidden = tip.hidden = cursor === null || !axis || to <= span[0] || from >= span[1];
  due.hidden = mark.hidden || !trace.due;
  if (mark.hidden) return;
  const frame = find("#viewer").getBoundingClientRect();
  const share = (place) => Math.min(1, Math.max(0, (place - span[0]) / (span[1] - span[0])));
  const cover = ({ style }, ...places) => {
    const [left, right] = places.map((place) => axis.left - frame.left + share(place) * axis.width);
    style.cssText = `left:${left}px;width:${right - left}px;height:${axis.bottom - frame.top}px`;
  };
  cover(mark, from, to);
  if (trace.due) cover(due, ...trace.due.map((steps) => from + steps * trace.step));
  tip.replaceChildren(...readout(trace, cursor));
  // The readout keeps to the far side, clear of the rows that it tells of.
  tip.style.cssText = share(from) > 0.6 ? `left:${axis.left - frame.left}px` : "right:0";
}

function point({ clientX, clientY }) {
  const axis = lanes();
  if (!axis || clientY > axis.bottom || clientX < axis.left || clientX > axis.right) return;
  const [start, end] = viewer.span;
  viewer.cursor = bucketAt(viewer.trace, start + ((end - start) * (clientX - axis.left)) / axis.width);
  showCursor();
}

/** Put the cursor on a bucket, and bring it into sight. */
function moveCursor(bucket) {
  const { trace, span } = viewer;
  viewer.cursor = Math.min(trace.edges.length - 2, Math.max(0, bucket));
  const place = trace.edges[viewer.cursor];
  if (inSight(place)) showCursor();
  else lookAt(place, span[1] - span[0]);
}

const middleBucket = () => bucketAt(viewer.trace, (viewer.span[0] + viewer.span[1]) / 2);

function steer(event) {
  const jump = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
  if (event.key === "Escape") viewer.cursor = null;
  if (!(event.key in jump) || event.altKey) return showCursor();
  event.preventDefault();
  moveCursor((viewer.cursor ?? middleBucket()) + jump[event.key]);
}

/** Show a listed episode, with the cursor on its first miss, or else on its first row. */
function openEpisode(at) {
  const { edges, episodes } = viewer.trace;
  episodeList.selectedIndex = 1 + (viewer.episode = at);
  viewer.cursor = episodes.focus[at];
  const [start, end] = [edges[episodes.first[at]], edges[episodes.last[at] + 1]];
  lookAt((start + end) / 2, end - start);
  markSteps();
}

/** The listed episode before or after the one in sight, perhaps among those with a miss; or -1. */
function nextEpisode({ step, only }) {
  const { focus, missed } = viewer.trace.episodes;
  const wanted = (_, at) =>
    (!only || missed[at]) && (viewer.episode < 0 || Math.sign(at - viewer.episode) === Number(step));
  return step > 0 ? focus.findIndex(wanted) : focus.findLastIndex(wanted);
}

function markSteps() {
  for (const button of document.querySelectorAll("#episodes button")) {
    button.ariaDisabled = nextEpisode(button.dataset) < 0;
  }
}

function listEpisodes({ episodes, times }) {
  const { start, rows, held, missed, total } = episodes;
  const options = start.map((bucket, at) => {
    const [good, bad] = [held[at], missed[at]];
    const mixed = `held ${whole(good)}, missed ${whole(bad)}`;
    const outcome = good && bad ? mixed : good ? "held" : "missed";
    return new Option(`${moment(times, bucket)}, ${quantity(rows[at], "row")}: ${outcome}`);
  });
  const some = start.length < total ? `${whole(start.length)} of ` : "";
  const prompt = new Option(`Go to one of ${some}${quantity(total, "episode")}`);
  episodeList.replaceChildren(Object.assign(prompt, { disabled: true, selected: true }), ...options);
  find("#episodes").hidden = !total;
  markSteps();
}

async function showSeries(packed) {
  const trace = packed ? await filled(packed) : null;
  Object.assign(viewer, { trace, span: trace?.span, cursor: null, episode: -1 });
  if (!trace) return;
  trace.edges = trace.edges.map((micro) => micro / 1000);
  viewer.strip = seriesRows(wholeLog()).outcomes;
  listEpisodes(trace);
  await drawSeries();
}

function listenToSeries() {
  on("#series .chart", "pointermove", point);
  on("#series .chart", "pointerdown", point);
  on("#series .chart", "pointerleave", ({ pointerType }) => {
    // A finger leaves as it lifts, and what it touched must stay.
    if (pointerType !== "mouse") return;
    viewer.cursor = viewer.trace.episodes.focus[viewer.episode] ?? null;
    showCursor();
  });
  on("#series .chart", "focus", () => viewer.cursor === null && moveCursor(middleBucket()));
  on("#series .chart", "keydown", steer);
  on("#episode", "change", () => openEpisode(episodeList.selectedIndex - 1));
  on("#episodes", "click", ({ target: { dataset } }) => {
    if (dataset.step && nextEpisode(dataset) >= 0) openEpisode(nextEpisode(dataset));
  });
  on(".zoom", "click", ({ target: { dataset } }) => {
    if (dataset.scale) zoom(Number(dataset.scale), Number(dataset.move));
  });
}
