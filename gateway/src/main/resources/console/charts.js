import { byId, rough, whole } from "./dom.js";

const HEIGHT = 180;
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

const colour = (name) => () => getComputedStyle(document.body).getPropertyValue(`--${name}`);

const axis = (more) => ({
  stroke: colour("faint"),
  grid: { stroke: colour("line"), width: 1 },
  ticks: { show: false },
  ...more,
});

/** A chart that follows the width of its place. */
function chart(id, options, timeAxis) {
  const place = byId(id);
  const plot = new uPlot(
    {
      width: 300,
      height: HEIGHT,
      axes: [axis(timeAxis), axis({ size: 48, values: (_, marks) => marks.map(COMPACT.format) })],
      ...options,
      scales: { y: { range: (_, least, most) => [0, (most || 1) * 1.1] }, ...options.scales },
    },
    options.series.map(() => []),
    place,
  );
  new ResizeObserver(() => {
    if (place.clientWidth > 0) {
      plot.setSize({ width: place.clientWidth, height: HEIGHT });
    }
  }).observe(place);
  return plot;
}

/** The samples that no line reaches, such as the latency of one statement on an idle gateway. */
function alone(plot, series) {
  const values = plot.data[series];
  return [...values.keys()].filter((i) => values[i] != null && values[i - 1] == null && values[i + 1] == null);
}

/** Lines over the last seconds. The legend shows the newest values unless the pointer picks others. */
export function liveChart(id, seconds, lines) {
  const clock = (second) => new Date(second * 1000).toLocaleTimeString("en-GB");
  const pointed = (plot, series, index) => plot.data[series][index ?? plot.data[0].length - 1];
  const shown = (format) => (plot, _, series, index) => {
    const value = pointed(plot, series, index);
    return value == null ? "–" : format(value);
  };
  return chart(
    id,
    {
      cursor: { drag: { x: false } },
      scales: { x: { range: (_, first, last) => [Math.min(first, last - seconds), last] } },
      series: [
        { label: "at", value: shown(clock) },
        ...Object.entries(lines).map(([label, name]) => ({
          label,
          stroke: colour(name),
          width: 2,
          points: { show: false, filter: alone, fill: colour(name) },
          value: shown(rough),
        })),
      ],
    },
    { size: 30, space: 80, values: (_, marks) => marks.map(clock) },
  );
}

/** Bars on a calendar in UTC. Dragging zooms in, and a double click out. */
export function timelineChart(id, label) {
  return chart(
    id,
    {
      tzDate: (second) => uPlot.tzDate(new Date(second * 1000), "Etc/UTC"),
      series: [
        { label: "from", value: (_, second) => (second == null ? "–" : label(second)) },
        {
          label: "rows",
          fill: colour("accent"),
          width: 0,
          paths: uPlot.paths.bars({ size: [0.85, 40, 1], align: 1 }),
          points: { show: false },
          value: (_, rows) => (rows == null ? "–" : whole(rows)),
        },
      ],
    },
    { size: 44 },
  );
}
