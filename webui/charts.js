/** The two charts, as uPlot's data and options. `colour` gives the value of a CSS variable. */

import { count, number, percent, signed } from "./words.js";

const DAY = 86400;
const MARKS = { activate: ["Activated", "--si-good"], rollback: ["Rolled back", "--si-bad"], safety_bypass: ["Bypass", "--si-warn"] };
const date = (at) => new Date(at * 1000).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
// The legend gives the point under the cursor, or else the latest.
const shown = (format) => (plot, _, series, hovered) => {
  const index = hovered ?? plot.data[series].length - 1;
  return format(plot.data[series][index], index);
};

function rule({ ctx }, stroke, from, to) {
  ctx.save();
  Object.assign(ctx, { strokeStyle: stroke, lineWidth: devicePixelRatio });
  ctx.setLineDash([4 * devicePixelRatio, 3 * devicePixelRatio]);
  ctx.stroke(new Path2D(`M ${from.join(" ")} L ${to.join(" ")}`));
  ctx.restore();
}

/** A day's point stands at its noon, so a mark falls within the day in which it happened. */
export function mistakeRate(days, marks) {
  const noons = days.map(({ day }) => Date.parse(`${day}T12:00Z`) / 1000);
  const rates = days.map((day) => day.with_mistakes / day.messages);
  const changes = marks.map(({ action, at }) => [at, ...MARKS[action]]);
  const times = [...noons, ...changes.map(([at]) => at)];
  const last = Math.max(...times) + DAY / 2;

  function drawMarks(plot, colour) {
    const { ctx, bbox } = plot;
    let free = Infinity; // labels are written from the right, and one that would overlap is left out
    for (const [at, label, tone] of changes.toReversed()) {
      const x = plot.valToPos(at, "x", true);
      rule(plot, colour(tone), [x, bbox.top], [x, bbox.top + bbox.height]);
      Object.assign(ctx, { fillStyle: colour(tone), textAlign: "right", textBaseline: "bottom" });
      const width = ctx.measureText(label).width;
      const right = Math.min(x + width / 2, bbox.left + bbox.width);
      if (right > free) continue;
      ctx.fillText(label, right, bbox.top - 3);
      free = right - width - 8;
    }
  }

  return {
    drawing: (colour) => ({
      data: [noons, rates],
      padding: [20, 12, 0, 0],
      scales: {
        x: { time: false, range: [Math.min(Math.min(...times) - DAY / 2, last - 7 * DAY), last] },
        y: { range: [0, Math.min(Math.max(...rates, 0.08) * 1.2, 1)] },
      },
      axes: [
        {
          size: 28,
          grid: { show: false },
          splits(plot, _, from, to) {
            const step = DAY * Math.ceil((70 * (to - from)) / DAY / plot.width);
            return Array.from({ length: Math.floor((noons.at(-1) - from) / step) + 1 }, (_, i) => noons.at(-1) - i * step).reverse();
          },
          values: (_, ticks) => ticks.map(date),
        },
        { size: 44, values: (_, ticks) => ticks.map((tick) => percent(tick, 1)) },
      ],
      series: [
        { label: "Day", value: shown(date) },
        {
          label: "With a mistake",
          stroke: colour("--si-info"),
          fill: `${colour("--si-info")}1f`,
          width: 2,
          points: { show: true, size: 5, fill: colour("--si-info") },
          value: shown((rate, index) => `${percent(rate)} of ${count(days[index].messages, "message")}`),
        },
      ],
      hooks: { draw: [(plot) => drawMarks(plot, colour)] },
    }),
  };
}

/** Points are [messages, estimate, low, high], in mistakes for 100 messages. */
export function trialEffect(points) {
  const data = [0, 1, 2, 3].map((column) => points.map((point) => point[column]));
  return {
    drawing: (colour) => {
      const bound = { stroke: `${colour("--si-info")}66`, width: 1, points: { show: false }, value: shown(signed) };
      return {
        data,
        padding: [8, 12, 0, 0],
        scales: { x: { time: false }, y: { range: (_, low, high) => uPlot.rangeNum(Math.min(low, 0), Math.max(high, 1), 0.1, true) } },
        axes: [
          { size: 28, grid: { show: false }, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000] },
          { size: 44, values: (_, ticks) => ticks.map(signed) },
        ],
        series: [
          { label: "Messages", value: shown(number) },
          { label: "Estimate", stroke: colour("--si-info"), width: 2, points: { show: points.length < 2 }, value: shown(signed) },
          { label: "At best", ...bound },
          { label: "At worst", ...bound },
        ],
        bands: [{ series: [3, 2], fill: `${colour("--si-info")}24` }],
        hooks: {
          draw: [
            (plot) => {
              const y = plot.valToPos(0, "y", true);
              rule(plot, colour("--color-text"), [plot.bbox.left, y], [plot.bbox.left + plot.bbox.width, y]);
            },
          ],
        },
      };
    },
  };
}
