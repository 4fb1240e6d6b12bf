// The picture on a track's page: the chosen entries' curves, or else their distributions.

function axis(values, logarithmic, from, to) {
  const shown = logarithmic ? values.filter((value) => value > 0) : [0, ...values];
  const low = Math.min(...shown);
  const high = Math.max(...shown) > low ? Math.max(...shown) : low + 1;
  const scale = logarithmic ? Math.log : (value) => value;
  const place = (value) => {
    const share = (scale(Math.min(Math.max(value, low), high)) - scale(low)) / (scale(high) - scale(low));
    return (from + share * (to - from)).toFixed(1);
  };

  const inside = (ticks) => ticks.filter((tick) => low <= tick && tick <= high);
  const powers = Array.from({ length: 25 }, (_, at) => 10 ** (at - 12));
  const multiples = (...factors) => powers.flatMap((power) => factors.map((factor) => factor * power));
  if (logarithmic) {
    const most = Math.max(6, Math.abs(to - from) / 45);
    const sparse = [2, 3, 6].map((step) => powers.filter((_, at) => at % step === 0));
    const options = [multiples(1, 2, 3, 5, 7), multiples(1, 2, 5), multiples(1, 3), powers, ...sparse];
    const ticks = options.map(inside).find((each) => each.length <= most);
    if (ticks?.length >= 3) return { place, ticks };
  }
  const step = multiples(1, 2, 5).find((value) => (high - low) / value <= 5);
  const steps = Array.from({ length: 7 }, (_, at) => (Math.floor(low / step) + at) * step);
  return { place, ticks: inside(steps) };
}

const tickText = (value) =>
  new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format(value);
const stroke = (number) => `colour-${number % 10} dash-${Math.floor(number / 10) % 3}`;
const axisLabel = (name, logarithmic) => name + (logarithmic ? ", on a log scale" : "");

function drawBottomAxis(svg, x, label, top, { width, height }) {
  for (const tick of x.ticks) {
    add(svg, "line", { x1: x.place(tick), x2: x.place(tick), y1: top, y2: height - 40 });
    add(svg, "text", { x: x.place(tick), y: height - 24, "text-anchor": "middle" }, tickText(tick));
  }
  add(svg, "text", { x: width / 2, y: height - 6, "text-anchor": "middle" }, label);
}

function drawCurves(svg, legend, lines, metric, xName) {
  const box = svg.getBoundingClientRect();
  const rounds = lines.flatMap((line) => line.curve[0]);
  const finals = lines.map((line) => line.curve[1].at(-1));
  const xLog = Math.min(...rounds) > 0 && lines[0].curve[0].at(lines[0].curve[0].length / 2) < Math.max(...rounds) / 5;
  const yLog = Math.min(...finals) > 0 && Math.max(...finals) > 10 * Math.min(...finals);
  const highs = lines.flatMap((line) => line.curve[3]);
  const heights = yLog ? [Math.min(...finals) / 5, Math.max(...highs)] : [...highs, ...lines.flatMap((line) => line.curve[2])];
  const x = axis(rounds, xLog, 44, box.width - 18);
  const y = axis(heights, yLog, box.height - 40, 28);

  drawBottomAxis(svg, x, axisLabel(xName, xLog), 28, box);
  for (const tick of y.ticks) {
    add(svg, "line", { x1: 44, x2: box.width - 18, y1: y.place(tick), y2: y.place(tick) });
    add(svg, "text", { x: 39, y: y.place(tick), dy: 4, "text-anchor": "end" }, tickText(tick));
  }
  add(svg, "text", { x: 2, y: 14 }, axisLabel(`mean ${metric}`, yLog));

  for (const { title, number, curve: [at, mean, low, high] } of lines) {
    const points = (values) => values.map((value, index) => `${x.place(at[index])},${y.place(value)}`);
    const group = add(svg, "g", { class: stroke(number) });
    add(group, "title", {}, title);
    add(group, "polygon", { points: [...points(low), ...points(high).reverse()].join(" ") });
    add(group, "polyline", { points: points(mean).join(" ") });

    const key = add(legend, "span");
    add(add(key, "svg", { class: stroke(number), "aria-hidden": true }), "polyline", { points: "0,5 32,5" });
    key.append(title);
  }
}

// A spread is the mean, the ends of a thin line, and the ends of a box. A 0-or-1 value has no box.
function drawSpreads(svg, legend, lines, metric) {
  const ROW = 40;
  svg.style.height = `${ROW * lines.length + 48}px`;
  const box = svg.getBoundingClientRect();
  const values = lines.flatMap((line) => line.spread);
  const isLog = Math.min(...values) > 0 && Math.max(...values) > 20 * Math.min(...values);
  const x = axis(values, isLog, 18, box.width - 18);
  drawBottomAxis(svg, x, axisLabel(metric, isLog), 4, box);

  lines.forEach(({ title, number, spread }, row) => {
    const [mean, low, high, ...quartiles] = spread.map(x.place);
    const y = ROW * row + 30;
    const group = add(svg, "g", { class: stroke(number) });
    add(group, "text", { x: 18, y: y - 12, class: "entry" }, title);
    add(group, "polyline", { points: `${low},${y} ${high},${y}` });
    if (quartiles.length) add(group, "rect", { x: quartiles[0], y: y - 7, width: quartiles[1] - quartiles[0], height: 14 });
    add(group, "circle", { cx: mean, cy: y, r: 4 });
  });
  const key = lines[0].spread.length > 3
    ? "The dot is the mean. The box holds the middle half of the runs, and the line the middle 90%."
    : "Each run counts 0 or 1. The dot is the share that count 1, and the line is its 95% interval.";
  add(legend, "span", {}, key);
}

// `lines` are the chosen entries. Returns those that couldn't be drawn.
function drawChart(svg, legend, lines, metric, xName) {
  svg.replaceChildren();
  legend.replaceChildren();
  svg.removeAttribute("style");
  const withCurves = lines.filter((line) => line.curve);
  const drawn = withCurves.length ? withCurves : lines.filter((line) => line.spread);
  if (!drawn.length) svg.style.display = "none";
  else (withCurves.length ? drawCurves : drawSpreads)(svg, legend, drawn, metric, xName);
  if (!lines.length) legend.textContent = "Choose some entries.";
  return lines.filter((line) => !drawn.includes(line));
}
