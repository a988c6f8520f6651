// The chosen rule, the overviews, and the address that records the choice.

const { entries, charts, overview, command } = parsed(await unpacked("table"));
const rules = entries.text.map((_, at) =>
  Object.fromEntries([["at", at], ...Object.keys(entries).map((key) => [key, entries[key][at]])]),
);
const CHARTS = ["lag", "profile", "criticality", "stability"];
const chosen = { at: null, parts: {} };

function neighbour(step) {
  return table.matching[table.matching.indexOf(rules[chosen.at]) + step];
}

function markChosen() {
  for (const row of find("#rules tbody").rows) {
    row.ariaCurrent = Number(row.dataset.rule) === chosen.at;
  }
  find("#previous").ariaDisabled = !neighbour(-1);
  find("#next").ariaDisabled = !neighbour(1);
}

async function drawCharts() {
  for (const name of CHARTS.filter((each) => chosen.parts[each])) {
    await draw(find(`#${name}`), { ...charts[name], datasets: { rows: chosen.parts[name] } });
  }
}

async function showParts(at) {
  const parts = (chosen.parts = parsed(await unpacked(`rule-${at}`)) ?? {});
  for (const figure of document.querySelectorAll("#chosen figure")) {
    figure.hidden = !parts[figure.id];
  }
  find("#criticality .after").replaceChildren(...(parts.without ?? []).filter(({ rows }) => rows.length).map(textTable));
  find("#stability .after").replaceChildren(make("p", {}, parts.steadiness ?? ""));
  listUnits({ units: parts.units, shown: UNITS });
  await showSeries(parts.series);
  await drawCharts();
}

async function drawOverview() {
  for (const [name, definition] of Object.entries(overview)) {
    const figure = find(`#${name}`);
    figure.hidden = figure.closest("section").hidden = false;
    const view = await draw(figure, definition);
    view.addEventListener("click", (_, item) => item?.datum?.says && open(item.datum.rule));
  }
}

const quoted = (text) => `'${text.replaceAll("'", `'"'"'`)}'`;

function choose(at) {
  const rule = rules[(chosen.at = at)];
  find("#number").textContent = `Rule ${at}`;
  find("#sentence").replaceChildren(...sentence(rule));
  find("#chosen").className = rule.tone;
  const verdict = make("span", { className: "verdict" }, rule.judged);
  find("#evidence").replaceChildren(`${rule.evidence} ${capital(rule.scope)}. `, verdict);
  find("#text").textContent = rule.text;
  find("#uncharted").hidden = Boolean(find(`#block-rule-${at}`));
  find("#uncharted code").textContent = `${command} --rule ${quoted(rule.text)} -o rule-${at}.html`;
  markChosen();
  later(() => chosen.at === at && showParts(at));
}

/** Choose a rule and record it in the address, which can then be shared, or gone back from. */
function visit(at) {
  if (linked() !== at) history.pushState(null, "", `#rule-${at}`);
  choose(at);
}

function open(at) {
  visit(at);
  find("#chosen").scrollIntoView();
  find("#chosen").focus({ preventScroll: true });
}

function linked(hash = location.hash) {
  const at = Number(/^#rule-(\d+)$/.exec(hash)?.[1]);
  return at < rules.length ? at : null;
}

const opening = () => linked(find(".leading a")?.hash) ?? 0;

function listen() {
  on("#previous", "click", () => neighbour(-1) && visit(neighbour(-1).at));
  on("#next", "click", () => neighbour(1) && visit(neighbour(1).at));
  on("body", "click", (event) => {
    const link = event.target.closest("a") ?? event.target.closest("tr")?.querySelector("a");
    if (!link || linked(link.hash) === null) return;
    event.preventDefault();
    open(linked(link.hash));
  });
  addEventListener("hashchange", () => {
    const at = location.hash ? linked() : opening();
    if (at !== null && at !== chosen.at) choose(at);
  });
  let [width, timer] = [document.body.clientWidth, 0];
  addEventListener("resize", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (width === (width = document.body.clientWidth)) return;
      [drawSeries, drawCharts, drawOverview].forEach(later);
    }, 150);
  });
}

fillFilters();
[listen, listenToTable, listenToSeries, listenToUnits].forEach((start) => start());
list();
later(drawOverview);
if (linked() === null) choose(opening());
else later(() => open(linked()));
