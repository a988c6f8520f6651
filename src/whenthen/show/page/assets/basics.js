// What the other scripts share. Text from the data only ever becomes text nodes.

const find = (selector) => document.querySelector(selector);
const on = (selector, type, handle) => find(selector).addEventListener(type, handle);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const whole = (count) => count.toLocaleString("en");
const quantity = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** The bytes of a block that `packing.py` wrote; undefined if the page has none of that name. */
async function unpacked(name) {
  const text = document.getElementById(`block-${name}`)?.textContent;
  if (text === undefined) return undefined;
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const parsed = (bytes) => bytes && JSON.parse(new TextDecoder().decode(bytes));

function tableRow(tag, cells, align) {
  return make("tr", {}, ...cells.map((cell, at) => make(tag, { className: align[at] }, cell)));
}

function textTable({ header, align, rows }) {
  const body = make("tbody", {}, ...rows.map((cells) => tableRow("td", cells, align)));
  return make("table", {}, make("thead", {}, tableRow("th", header, align)), body);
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
