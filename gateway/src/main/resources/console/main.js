import { get, isLoggedIn, logIn, logOut } from "./api.js";
import { byId } from "./dom.js";
import { showGateway, showServers, showSlow } from "./overview.js";
import { offerTables, showTable } from "./tables.js";

const view = () => (location.hash.startsWith("#tables") ? "tables" : "overview");

function showView() {
  for (const name of ["overview", "tables"]) {
    byId(name).hidden = name !== view();
    byId(`to-${name}`).ariaCurrent = name === view() ? "page" : "false";
  }
  if (view() === "tables") {
    showTable();
  }
}

const troubles = new Map();

/** Repeats a step while the tab is in sight. The next begins only after the last has ended. */
async function repeat(millis, step) {
  try {
    if (!document.hidden) {
      await step();
      troubles.delete(step);
    }
  } catch (failure) {
    troubles.set(step, failure.message);
  }
  const [trouble] = troubles.values();
  byId("trouble").textContent = trouble ? `What you see may be out of date. ${trouble}` : "";
  setTimeout(repeat, millis, millis, step);
}

async function followGateway() {
  const gateway = await get("gateway");
  document.title = `${gateway.database} · Quire`;
  byId("database").textContent = gateway.database;
  byId("who").textContent = gateway.user;
  showGateway(gateway);
  if (offerTables(gateway.tables)) {
    showView();
  }
}

function start() {
  byId("login").hidden = true;
  byId("console").hidden = false;
  window.onhashchange = showView;
  showView();
  repeat(1000, followGateway);
  repeat(3000, () => view() === "overview" && showServers());
  repeat(3000, () => view() === "overview" && showSlow());
}

byId("logout").onclick = logOut;
byId("login").onsubmit = async (event) => {
  event.preventDefault();
  byId("login").inert = true;
  try {
    await logIn(byId("user").value, byId("password").value);
    start();
  } catch (failure) {
    byId("login-trouble").textContent = failure.message;
    byId("login").inert = false;
    byId("password").focus();
  }
  byId("password").value = "";
};

if (isLoggedIn()) {
  start();
} else {
  byId("login").hidden = false;
  byId("user").focus();
}
