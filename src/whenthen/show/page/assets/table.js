// The table of rules: its search, filters and order. A figure is [value, text, perhaps an aside].

const PAGE = 15;
const filters = find("#filters").elements;
const headers = [...document.querySelectorAll("#rules th")];
const table = { key: "at", sign: 1, shown: PAGE, matching: [] };
const valueOf = (rule, key) => (Array.isArray(rule[key]) ? rule[key][0] : rule[key]);

function sentence(rule) {
  return [make("b", {}, "When"), ` ${rule.when}, `, make("b", {}, "then"), ` ${rule.then}.`];
}

/** Text as it is searched: words between single spaces, less the marks that end a clause. */
const plain = (text) => ` ${text.toLowerCase().replace(/[,.](?=\s|$)/g, " ").trim()} `.replace(/\s+/g, " ");

function searchable(rule) {
  const [when, ...then] = rule.text.split(" => ");
  return (rule.searched ??= {
    forms: [plain(`when ${rule.when} then ${rule.then}`), plain(rule.text)],
    when: plain(`${rule.when} ${when}`),
    then: plain(`${rule.then} ${then.join(" ")}`),
    all: plain(`${rule.when} ${rule.then} ${rule.text} ${rule.scope} ${rule.judged}`),
  });
}

/** A pasted rule finds itself. Other words may come in any order, or after "when" or "then". */
function search(text) {
  const query = plain(text);
  if (!query.trim()) return rules;
  const pasted = rules.map((rule) =>
    Math.max(...searchable(rule).forms.map((form) => (query.includes(form) ? form.length : 0))),
  );
  const longest = Math.max(...pasted);
  if (longest) return rules.filter((_, at) => pasted[at] === longest);
  const sides = new Map([["when", "when"], ["then", "then"], ["=>", "then"]]);
  let side = "all";
  const words = query.trim().split(" ").flatMap((word) => {
    side = sides.get(word) ?? side;
    return sides.has(word) ? [] : [[side, word]];
  });
  return rules.filter((rule) => words.every(([where, word]) => searchable(rule)[where].includes(word)));
}

/** The filters that are set, each as its test and its words. */
function chosenFilters() {
  const { column, predicts, verdict, lag, measure, least } = filters;
  const text = (select) => select.selectedOptions[0].text;
  const share = ["confidence", "support"].includes(measure.value);
  const bound = Number(share ? `${least.valueAsNumber.toFixed(12)}e-2` : least.value);
  return [
    [column, (rule) => [...rule.reads, ...rule.predicts].includes(column.value), `column ${column.value}`],
    [predicts, (rule) => rule.predicts.includes(predicts.value), `predicts ${predicts.value}`],
    [verdict, (rule) => rule.verdict === verdict.value, verdict.value],
    [lag, (rule) => rule.lag[1] === lag.value, `delay ${text(lag)}`],
    [
      least,
      (rule) => (valueOf(rule, measure.value) ?? -1) >= bound,
      `${text(measure).replace(", %", "")} at least ${least.value}${share ? "%" : ""}`,
    ],
  ].filter(([control]) => control.value);
}

function order(one, other) {
  const [a, b] = [valueOf(one, table.key), valueOf(other, table.key)];
  if (a === null || b === null) return (a === null) - (b === null);
  return table.sign * (a < b ? -1 : a > b ? 1 : 0);
}

function ruleRow(rule) {
  const row = make("tr", { className: rule.tone });
  row.dataset.rule = rule.at;
  for (const header of headers) {
    const key = header.dataset.key;
    const [, text, aside] = key === "when"
      ? [null, make("a", { href: `#rule-${rule.at}` }, ...sentence(rule)), rule.aside]
      : Array.isArray(rule[key]) ? rule[key] : [null, rule[key]];
    const cell = row.appendChild(make("td", { className: key }, text ?? ""));
    cell.dataset.name = header.textContent;
    if (aside) cell.append(make("small", {}, aside));
  }
  return row;
}

function list() {
  const [tests, query] = [chosenFilters(), filters.search.value.trim()];
  table.matching = search(query).filter((rule) => tests.every(([, test]) => test(rule))).sort(order);
  const shown = table.matching.slice(0, table.shown);
  find("#rules tbody").replaceChildren(...shown.map(ruleRow));
  const some = table.matching.length;
  const among = some === rules.length ? "" : ` that match, among ${whole(rules.length)}`;
  find("#count").textContent = some
    ? `Showing ${whole(shown.length)} of ${whole(some)}${among}.`
    : "No rule matches. Loosen a filter.";
  const said = [...(query ? [`search "${query}"`] : []), ...tests.map(([, , words]) => words)];
  find("#filtered").textContent = said.length ? `Filters: ${said.join("; ")}.` : "";
  find("#more").hidden = shown.length === some;
  for (const header of headers) {
    const way = table.sign > 0 ? "ascending" : "descending";
    header.ariaSort = header.dataset.key === table.key ? way : null;
  }
  markChosen();
}

function fillFilters() {
  const offer = (select, names) => select.append(...[...new Set(names)].map((name) => new Option(name, name)));
  offer(filters.column, rules.flatMap((rule) => [...rule.reads, ...rule.predicts]).sort());
  offer(filters.predicts, rules.flatMap((rule) => rule.predicts).sort());
  offer(filters.verdict, rules.flatMap((rule) => rule.verdict ?? []).sort());
  offer(filters.lag, rules.map((rule) => rule.lag).sort(([a], [b]) => a - b).map(([, delay]) => delay));
}

function listenToTable() {
  const relist = (change) => (Object.assign(table, change), list());
  on("#filters", "submit", (event) => event.preventDefault());
  on("#filters", "input", () => relist({ shown: PAGE }));
  on("#more", "click", () => {
    const first = table.shown;
    relist({ shown: first * 3 });
    find("#rules tbody").rows[first].querySelector("a").focus();
  });
  on("#rules thead", "click", ({ target }) => {
    const key = target.closest("th")?.dataset.key;
    const rising = ["at", "when", "lag", "verdict"].includes(key);
    if (key) relist({ key, sign: key === table.key ? -table.sign : rising ? 1 : -1 });
  });
}
