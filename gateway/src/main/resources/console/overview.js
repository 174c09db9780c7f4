import { get } from "./api.js";
import { liveChart } from "./charts.js";
import { byId, element, rough, showGrid, whole } from "./dom.js";

const MOST_SAMPLES = 300;
const LEAST_SECONDS = 30;
const HEALTH = { serving: "good", unwell: "warn", absent: "bad" };

const rate = liveChart("rate", LEAST_SECONDS, { statements: "accent", errors: "bad" });
const latency = liveChart("latency", LEAST_SECONDS, { median: "accent", "99th percentile": "second" });
const samples = [];
let previous;

const number = (name) => ({ name, style: "number" });

/** As Prometheus's histogram_quantile does it, from the statements within each bound. */
function percentile(share, bounds, within, count) {
  if (count === 0) {
    return null;
  }
  const i = within.findIndex((each) => each >= share * count);
  if (i < 0) {
    return bounds.at(-1);
  }
  const [from, below] = i === 0 ? [0, 0] : [bounds[i - 1], within[i - 1]];
  return from + ((bounds[i] - from) * (share * count - below)) / (within[i] - below);
}

function sample(before, now) {
  const seconds = (now.at - before.at) / 1000;
  const count = now.statements - before.statements;
  const within = now.within.map((each, i) => each - (before.within[i] ?? 0));
  return [
    now.at / 1000,
    count / seconds,
    (now.errors - before.errors) / seconds,
    percentile(0.5, now.bounds, within, count),
    percentile(0.99, now.bounds, within, count),
  ];
}

export function showGateway({ traffic, members }) {
  if (previous && traffic.at > previous.at) {
    samples.push(sample(previous, traffic));
    samples.splice(0, samples.length - MOST_SAMPLES);
    const columns = (...wanted) => wanted.map((i) => samples.map((each) => each[i]));
    rate.setData(columns(0, 1, 2));
    latency.setData(columns(0, 3, 4));
  }
  previous = traffic;
  showGrid(
    "members",
    [{ name: "Health" }, { name: "Clients' address" }, { name: "Cluster address" }, number("Clients")],
    members.map((member) => [
      element("span", HEALTH[member.health], member.health),
      (member.listen || "–") + (member.self ? " (this one)" : ""),
      member.address || "–",
      member.health === "absent" ? "–" : whole(member.clients),
    ]),
  );
}

function health(server) {
  if (server.trouble) {
    return element("span", "bad", "down");
  }
  return server.readOnly ? element("span", "warn", "read-only") : element("span", "good", "up");
}

export async function showServers() {
  const { servers } = await get("servers");
  showGrid(
    "servers",
    [
      ...["Health", "Address", "Databases", "Version"].map((name) => ({ name })),
      ...["Ping, ms", "Connections", "In use", "Waiting", "Counter backlog"].map(number),
    ],
    servers.map((server) => [
      health(server),
      server.address,
      server.databases.length > 6
        ? `${server.databases[0]} and ${server.databases.length - 1} more`
        : server.databases.join(", "),
      server.trouble ? element("div", "long trouble", server.trouble) : server.version,
      server.trouble ? "–" : server.millis.toFixed(1),
      ...[server.open, server.lent, server.waiting].map(whole),
      server.backlog === null ? "–" : whole(server.backlog),
    ]),
  );
}

export async function showSlow() {
  const { millis, statements } = await get("slow");
  byId("slow-note").textContent = `${whole(millis)} ms or longer, newest first, without their values`;
  showGrid(
    "slow",
    [
      { name: "Ended" },
      number("Seconds"),
      { name: "Statement", style: "long" },
      { name: "Strategy" },
      number("Rows"),
      { name: "User" },
      { name: "Gateway" },
    ],
    statements.map((each) => [
      new Date(each.ended).toLocaleString("sv-SE"),
      rough(each.millis / 1000),
      element("code", "", each.text),
      each.strategy,
      each.error ? element("span", "trouble", `error ${each.error}`) : whole(each.rows),
      each.user,
      each.gateway,
    ]),
    "None so far.",
  );
}
