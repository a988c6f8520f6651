// The chosen rule in each unit of a fleet. The units where it holds come first.

const UNITS = 100;
const fleet = { units: null, shown: UNITS };

function listUnits(change) {
  const { units, shown } = Object.assign(fleet, change);
  if (!units) return;
  const query = find("#unit-search").value.trim();
  const matching = units.rows.filter(([name]) => name.toLowerCase().includes(query.toLowerCase()));
  const rows = matching.slice(0, shown);
  find("#units .chart").replaceChildren(textTable({ ...units, rows }));
  const named = query && ` with "${query}" in their name`;
  find("#unit-count").textContent = `Showing ${whole(rows.length)} of ${quantity(matching.length, "unit")}${named}.`;
  find("#more-units").hidden = rows.length === matching.length;
}

function listenToUnits() {
  on("#unit-search", "input", () => listUnits({ shown: UNITS }));
  on("#more-units", "click", () => {
    const first = fleet.shown;
    listUnits({ shown: first * 3 });
    Object.assign(find("#units tbody").rows[first], { tabIndex: -1 }).focus();
  });
}
