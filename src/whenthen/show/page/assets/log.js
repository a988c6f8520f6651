// A rule's part of the log. It comes in buckets of rows, which hold one row each wherever the page
// is exact, and none in a gap. `readings.py` describes what a trace has.

/** About two buckets to a pixel on a wide screen; more would only slow the drawing. */
const DRAWN = 2000;
const columns = new Map();

/** Undo `packing.column`: zigzag differences in planes of bytes, perhaps of places in a list. */
function decoded(bytes) {
  const start = bytes.indexOf(10) + 1;
  const { length, first, unit, values } = parsed(bytes.subarray(0, start));
  const column = new Array(length);
  for (let at = 0, sum = first; at < length; at++) {
    let zigzag = 0;
    for (let byte = start + at, worth = 1; byte < bytes.length; byte += length, worth *= 256) {
      zigzag += bytes[byte] * worth;
    }
    sum += unit * (zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2);
    column[at] = values ? (values[sum] ?? null) : sum;
  }
  return column;
}

/** A trace with each `{column, via}` replaced by its values, read at the buckets in `via`. */
async function filled(part) {
  if (part === null || typeof part !== "object") return part;
  if (Array.isArray(part)) return Promise.all(part.map(filled));
  if (!("column" in part)) {
    const values = await filled(Object.values(part));
    return Object.fromEntries(Object.keys(part).map((key, at) => [key, values[at]]));
  }
  if (!columns.has(part.column)) columns.set(part.column, unpacked(part.column).then(decoded));
  const values = await columns.get(part.column);
  if (!part.via) return values;
  return (await filled(part.via)).map((bucket) => values[bucket] ?? null);
}

const rowsIn = (trace, bucket) => trace.cuts[bucket + 1] - trace.cuts[bucket];

/** The bucket at a place on the axis, or the nearest one. */
function bucketAt({ edges }, place) {
  let [low, high] = [0, edges.length - 2];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (edges[middle] <= place) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The buckets of a span, in groups of about equal length. Each is [first, end). */
function groups(trace, [start, end]) {
  const first = Math.max(0, bucketAt(trace, start) - 1);
  const last = Math.min(trace.edges.length - 2, bucketAt(trace, end) + 1);
  const least = last - first < DRAWN ? 0 : (end - start) / DRAWN;
  const found = [];
  for (let from = first, to = first + 1; from <= last; to++) {
    const gapNext = !rowsIn(trace, to) && trace.edges[to + 1] - trace.edges[to] >= least;
    if (to > last || gapNext || trace.edges[to] - trace.edges[from] >= least) {
      found.push([from, to]);
      from = to;
    }
  }
  return found;
}

function extreme(values, [first, end], pick) {
  let found = null;
  for (let at = first; at < end; at++) {
    if (values[at] !== null) found = pick(found ?? values[at], values[at]);
  }
  return found;
}

/** A panel's row for the chart: a line through each group, or the runs of marked groups. */
function drawnRow({ low, high, ...row }, { edges }, parts) {
  if (row.kind === "line") {
    return {
      ...row,
      time: parts.map(([first]) => edges[first]),
      low: parts.map((part) => extreme(low, part, Math.min)),
      high: parts.map((part) => extreme(high, part, Math.max)),
    };
  }
  const [start, end] = [[], []];
  for (const part of parts.filter((each) => extreme(high, each, Math.max))) {
    if (end.at(-1) === edges[part[0]]) end.pop();
    else start.push(edges[part[0]]);
    end.push(edges[part[1]]);
  }
  return { ...row, start, end };
}

/** A bucket's first moment as the file has it: its row, its date, or its clock with any offset. */
function moment({ wall, offset, row, dates }, bucket) {
  if (!wall) return `row ${whole(row[bucket])}`;
  const micro = ((wall[bucket] % 1e6) + 1e6) % 1e6;
  const second = new Date((wall[bucket] - micro) / 1000).toISOString().slice(0, 19);
  const fraction = `.${String(micro).padStart(6, "0")}`.replace(/0+$/, "");
  const text = (micro ? second + fraction : second.replace(/:00$/, "")).replace("T", " ");
  if (dates) return text.slice(0, 10);
  if (!offset) return text;
  const zone = new Date(Math.abs(offset[bucket]) * 1000).toISOString().slice(11, 16);
  return `${text}${offset[bucket] < 0 ? "-" : "+"}${zone}`;
}
