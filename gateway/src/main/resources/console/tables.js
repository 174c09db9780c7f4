import { get } from "./api.js";
import { timelineChart } from "./charts.js";
import { byId, element, showGrid, whole } from "./dom.js";

/** A physical table this many times the mean is drawn as heavy. */
const HEAVY = 1.25;
const UNITS = {
  hour: { letters: 16, seconds: 3600 },
  day: { letters: 10, seconds: 86400 },
  month: { letters: 7, seconds: 31 * 86400 },
};

let unit = UNITS.day;
const timeline = timelineChart("timeline", (second) =>
  new Date(second * 1000).toISOString().slice(0, unit.letters).replace("T", " "),
);
let names = [];
let counted;
let shown = { page: 1, pages: 1 };

/** What to show is in the address, so that a page can be linked to and the back button works. */
function wanted() {
  const given = new URLSearchParams(location.hash.split("?")[1]);
  return { table: names[0], page: "1", order: "asc", ...Object.fromEntries(given) };
}

function go(change) {
  const hash = `#tables?${new URLSearchParams({ ...wanted(), ...change })}`;
  if (hash === location.hash) {
    showTable();
  } else {
    location.hash = hash;
  }
}

/** Loads data for one part of the page. An answer that a later request has overtaken is dropped. */
function loader(path, troubleId, show, clear) {
  let latest;
  return async (parameters) => {
    const request = (latest = get(path, parameters));
    const [outcome] = await Promise.allSettled([request]);
    if (request === latest) {
      byId(troubleId).textContent = outcome.reason?.message ?? "";
      (outcome.value ? show : clear)(outcome.value);
    }
  };
}

function showParts(parts) {
  const sizes = parts.map((part) => part.rows);
  const total = sizes.reduce((sum, rows) => sum + rows, 0);
  const mean = total / parts.length;
  const most = Math.max(...sizes);
  byId("skew").textContent =
    (total ? `the largest has ${(most / mean).toFixed(2)} times the mean` : "") +
    (parts.every((part) => part.exact) ? "" : " (~ is InnoDB's estimate: no counter)");
  byId("parts").replaceChildren(
    ...parts.flatMap((part) => {
      const bar = element("div", part.rows > HEAVY * mean ? "bar heavy" : "bar");
      bar.style.width = `${(100 * part.rows) / (most || 1)}%`;
      return [
        element("span", "name", part.name),
        bar,
        element("span", "size", (part.exact ? "" : "~") + whole(part.rows)),
        element("span", "note", `${((100 * part.rows) / (total || 1)).toFixed(1)}%`),
      ];
    }),
  );
}

function showTimeline(found) {
  byId("timeline").hidden = !found?.starts.length;
  byId("timeline-note").textContent = found
    ? `${found.column} by ${found.unit}` + (found.undated ? `, and ${whole(found.undated)} with no date` : "")
    : "needs counters, and a page key that starts with a date or time";
  if (found?.starts.length) {
    unit = UNITS[found.unit];
    // A bar reaches from its start to the right, so the last one needs room.
    timeline.setData([[...found.starts, found.starts.at(-1) + unit.seconds], [...found.rows, null]]);
  }
}

const loadCensus = loader(
  "census",
  "census-trouble",
  (census) => {
    showParts(census.parts);
    showTimeline(census.timeline);
  },
  () => {
    counted = undefined;
    byId("timeline").hidden = true;
    ["parts", "skew", "timeline-note"].forEach((id) => byId(id).replaceChildren());
  },
);

function showPage(page) {
  shown = page;
  byId("browser").ariaBusy = "false";
  byId("page").value = page.page;
  byId("pages").textContent = `of ${whole(page.pages)}`;
  byId("first").disabled = byId("previous").disabled = page.page === 1;
  byId("last").disabled = byId("next").disabled = page.page === page.pages;
  byId("figures").replaceChildren(
    element("strong", "", `${whole(page.total)} ${page.total === 1 ? "row" : "rows"}`),
    `, counted in ${page.countMillis.toFixed(1)} ms. This page took `,
    element("strong", "", `${page.pageMillis.toFixed(1)} ms`),
    ".",
  );
  showGrid(
    "rows",
    page.columns.map((column) => ({ name: column.name, style: column.number ? "number" : "" })),
    page.rows.map((cells) => cells.map((cell) => cell ?? element("span", "null", "NULL"))),
    "The table is empty.",
  );
  byId("sql").textContent = page.sql;
  byId("plan").textContent = page.plan.join("\n");
}

const loadPage = loader("page", "page-trouble", showPage, () => {
  byId("browser").ariaBusy = "false";
  ["rows", "figures", "sql", "plan"].forEach((id) => byId(id).replaceChildren());
});

export function showTable() {
  const { table, page, order } = wanted();
  if (table === undefined) {
    byId("census-trouble").textContent = "The gateway serves no sharded table yet.";
    return;
  }
  byId("table").value = table;
  byId("descending").checked = order === "desc";
  byId("browser").ariaBusy = "true";
  loadPage({ table, page, order });
  if (counted !== table) {
    counted = table;
    loadCensus({ table });
  }
}

/** Says whether the list has changed. */
export function offerTables(served) {
  const changed = JSON.stringify(served) !== JSON.stringify(names);
  if (changed) {
    names = served;
    byId("table").replaceChildren(...names.map((name) => new Option(name, name)));
  }
  return changed;
}

byId("table").onchange = () => go({ table: byId("table").value, page: 1 });
byId("descending").onchange = () => go({ order: byId("descending").checked ? "desc" : "asc", page: 1 });
byId("first").onclick = () => go({ page: 1 });
byId("previous").onclick = () => go({ page: shown.page - 1 });
byId("next").onclick = () => go({ page: shown.page + 1 });
byId("last").onclick = () => go({ page: shown.pages });
byId("refresh").onclick = () => {
  counted = undefined;
  showTable();
};
byId("pager").onsubmit = (event) => {
  event.preventDefault();
  go({ page: byId("page").value.replace(/[\s,]/g, "") });
};
