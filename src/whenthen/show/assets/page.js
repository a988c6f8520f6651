// The table and the chosen rule. Text from the data only ever becomes text nodes.

const PAGE = 15;
const find = (selector) => document.querySelector(selector);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function unpack(script) {
  const bytes = Uint8Array.from(atob(script.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const [{ rules, charts, overview }, ...batches] = await Promise.all(
  [...document.querySelectorAll("script.block")].map(unpack),
);
const details = batches.flatMap((batch) => batch.rules);
const log = { edges: batches[0]?.edges, shared: batches.flatMap((batch) => batch.shared ?? []) };
const filters = find("#filters").elements;
const headers = [...document.querySelectorAll("#rules th")];
const state = { chosen: null, key: "at", sign: 1, shown: PAGE, matching: rules, span: null };

function sentence(rule) {
  return [make("b", {}, "When"), ` ${rule.when}, `, make("b", {}, "then"), ` ${rule.then}.`];
}

const capital = (text) => text[0].toUpperCase() + text.slice(1);
/** A measure is a pair: its value, and that value in words. */
const valueOf = (rule, key) => (Array.isArray(rule[key]) ? rule[key][0] : rule[key]);

function matches() {
  const words = filters.search.value.toLowerCase().split(/\s+/);
  const [column, verdict, lag, measure, least] = ["column", "verdict", "lag", "measure", "least"]
    .map((name) => filters[name].value);
  const bound = ["confidence", "support"].includes(measure) ? least / 100 : Number(least);
  return (rule) =>
    words.every((word) => rule.words.includes(word)) &&
    (!column || rule.columns.includes(column)) &&
    (!verdict || rule.verdict === verdict) &&
    (!lag || rule.lag[0] === Number(lag)) &&
    (!least || (valueOf(rule, measure) ?? -1) >= bound);
}

function order(one, other) {
  const [a, b] = [valueOf(one, state.key), valueOf(other, state.key)];
  if (a === null || b === null) return (a === null) - (b === null);
  return state.sign * (a < b ? -1 : a > b ? 1 : 0);
}

function tableRow(rule) {
  const row = make("tr", { className: rule.verdict ?? "" });
  row.dataset.rule = rule.at;
  for (const header of headers) {
    const key = header.dataset.key;
    const cell = row.appendChild(make("td", { className: key }));
    cell.dataset.name = header.textContent;
    if (key !== "when") {
      cell.append(Array.isArray(rule[key]) ? rule[key][1] : (rule[key] ?? ""));
      continue;
    }
    cell.append(make("a", { href: `#rule-${rule.at}` }, ...sentence(rule)));
    const scope = rule.scope === "throughout" ? "" : `${capital(rule.scope)}. `;
    const asides = scope + (rule.verdict === "unconfirmed" ? rule.judged : "");
    if (asides) cell.append(make("small", {}, asides));
  }
  return row;
}

function list() {
  state.matching = rules.filter(matches()).sort(order);
  const shown = state.matching.slice(0, state.shown);
  find("#rules tbody").replaceChildren(...shown.map(tableRow));
  const [some, all] = [state.matching.length, rules.length].map((n) => n.toLocaleString("en"));
  const among = some === all ? all : `${some} that match, among ${all}`;
  find("#count").textContent = shown.length
    ? `Showing ${shown.length} of ${among}.`
    : "No rule matches. Loosen a filter.";
  find("#more").hidden = shown.length === state.matching.length;
  for (const header of headers) {
    const way = state.sign > 0 ? "ascending" : "descending";
    header.ariaSort = header.dataset.key === state.key ? way : null;
  }
  markChosen();
}

function neighbour(step) {
  return state.matching[state.matching.indexOf(rules[state.chosen]) + step];
}

function markChosen() {
  for (const row of find("#rules tbody").rows) {
    row.ariaCurrent = Number(row.dataset.rule) === state.chosen;
  }
  find("#previous").ariaDisabled = !neighbour(-1);
  find("#next").ariaDisabled = !neighbour(1);
}

function grid({ title, header, align, rows }) {
  const row = (tag) => (cells) =>
    make("tr", {}, ...cells.map((cell, at) => make(tag, { className: align[at] }, cell)));
  const body = make("tbody", {}, ...rows.map(row("td")));
  return [make("table", {}, make("thead", {}, row("th")(header)), body), make("p", {}, title)];
}

// Drawings run one after another, so that a slow one never lands on a later choice.
let queue = Promise.resolve();
let waiting = 0;
function later(job) {
  waiting++;
  document.body.ariaBusy = true;
  queue = queue.then(job).catch(console.error).then(() => {
    document.body.ariaBusy = --waiting > 0;
  });
}

async function drawSeries() {
  const trace = details[state.chosen]?.series;
  if (!trace) return;
  const definition = onSeries(charts.series, trace, log, state.span ?? trace.span);
  const view = await draw(find("#series"), definition);
  view.addSignalListener("zoom", (_, { start }) => {
    state.span = start ? start.map(Number).sort((a, b) => a - b) : [log.edges[0], log.edges.at(-1)];
  });
}

async function drawChosen() {
  const parts = details[state.chosen] ?? {};
  for (const figure of document.querySelectorAll("#chosen figure")) {
    figure.hidden = !parts[figure.id];
  }
  find("#criticality .after").replaceChildren(...(parts.without ? grid(parts.without) : []));
  find("#stability .after").replaceChildren(make("p", {}, parts.steadiness ?? ""));
  find("#units .after").replaceChildren(...(parts.units ? grid(parts.units) : []));
  await drawSeries();
  for (const name of ["lag", "profile", "criticality", "stability"]) {
    if (parts[name]) await draw(find(`#${name}`), withRows(charts[name], parts[name]));
  }
}

async function drawOverview() {
  for (const [name, rows] of Object.entries(overview)) {
    find(`#${name}`).hidden = !rows.length;
    if (!rows.length) continue;
    const view = await draw(find(`#${name}`), withRows(charts[name], rows));
    view.addEventListener("click", (_, item) => item?.datum?.says && open(item.datum.rule));
  }
  find("#overview").hidden = !find("#overview figure:not([hidden])");
}

function choose(at) {
  const rule = rules[at];
  Object.assign(state, { chosen: at, span: null });
  find("#number").textContent = `Rule ${at}`;
  find("#sentence").replaceChildren(...sentence(rule));
  find("#chosen").className = rule.verdict ?? "";
  const verdict = make("span", { className: "verdict" }, rule.judged);
  find("#evidence").replaceChildren(`${rule.evidence} ${capital(rule.scope)}. `, verdict);
  find("#text").textContent = rule.text;
  find("#uncharted").hidden = at < details.length;
  markChosen();
  later(() => state.chosen === at && drawChosen());
}

/** Choose a rule and go to it. The address records it, so that Back returns to the table. */
function open(at) {
  if (linked() !== at) history.pushState(null, "", `#rule-${at}`);
  choose(at);
  find("#chosen").scrollIntoView();
  find("#chosen").focus({ preventScroll: true });
}

function linked(hash = location.hash) {
  const at = Number(/^#rule-(\d+)$/.exec(hash)?.[1]);
  return at < rules.length ? at : null;
}

function fillFilters() {
  const columns = [...new Set(rules.flatMap((rule) => rule.columns))].sort();
  filters.column.append(...columns.map((name) => new Option(name, name)));
  const lags = [...new Map(rules.map((rule) => rule.lag))].sort(([a], [b]) => a - b);
  filters.lag.append(...lags.map(([steps, delay]) => new Option(delay, steps)));
  for (const key of ["episodes", "verdict"]) {
    find("#all").classList.toggle(`no-${key}`, rules.every((rule) => valueOf(rule, key) === null));
  }
  if (find("#all.no-episodes")) find("option[value=episodes]").remove();
}

function listen() {
  const on = (selector, type, handle) => find(selector).addEventListener(type, handle);
  const relist = (change) => (Object.assign(state, change), list());
  on("#filters", "submit", (event) => event.preventDefault());
  on("#filters", "input", () => relist({ shown: PAGE }));
  on("#more", "click", () => relist({ shown: state.shown * 3 }));
  on("#previous", "click", () => neighbour(-1) && choose(neighbour(-1).at));
  on("#next", "click", () => neighbour(1) && choose(neighbour(1).at));
  on("#rules thead", "click", ({ target }) => {
    const key = target.closest("th")?.dataset.key;
    const rising = ["at", "when", "lag", "verdict"].includes(key);
    if (key) relist({ key, sign: key === state.key ? -state.sign : rising ? 1 : -1 });
  });
  on("body", "click", (event) => {
    const link = event.target.closest("a") ?? event.target.closest("tr")?.querySelector("a");
    if (!link || linked(link.hash) === null) return;
    event.preventDefault();
    open(linked(link.hash));
  });
  on(".zoom", "click", ({ target: { dataset } }) => {
    if (!dataset.scale) return;
    const span = state.span ?? details[state.chosen].series.span;
    state.span = zoomed(span, Number(dataset.scale), Number(dataset.move), log.edges);
    later(drawSeries);
  });
  addEventListener("hashchange", () => linked() !== null && choose(linked()));
  let [width, timer] = [document.body.clientWidth, 0];
  addEventListener("resize", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (width === (width = document.body.clientWidth)) return;
      later(drawChosen);
      later(drawOverview);
    }, 150);
  });
}

rules.forEach((rule, at) => {
  const words = [rule.when, rule.then, rule.text, rule.judged].join(" ").toLowerCase();
  Object.assign(rule, { at, words });
});
fillFilters();
listen();
list();
if (linked() === null) choose(linked(find(".leading a")?.hash) ?? 0);
else open(linked());
later(drawOverview);
