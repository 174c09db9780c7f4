// The token lasts as long as the tab. Addresses are relative, so a proxy may add a prefix.

const TOKEN = "quire-token";

async function send(method, path, authorization) {
  const response = await fetch(`api/${path}`, { method, headers: { authorization } }).catch(() => {
    throw new Error("The gateway does not answer.");
  });
  if (!response.ok) {
    const reason = (await response.text()).trim();
    const message = response.status === 503 ? `The gateway cannot serve: ${reason}` : reason;
    throw Object.assign(new Error(message), { status: response.status });
  }
  return response.json();
}

const bearer = () => `Bearer ${sessionStorage.getItem(TOKEN)}`;

export const isLoggedIn = () => sessionStorage.getItem(TOKEN) !== null;

export async function logIn(user, password) {
  const credentials = [user, password].map(encodeURIComponent).join(":");
  sessionStorage.setItem(TOKEN, (await send("POST", "login", `Password ${credentials}`)).token);
}

export async function logOut() {
  await send("DELETE", "login", bearer()).finally(forget);
}

export async function get(path, parameters = {}) {
  try {
    return await send("GET", `${path}?${new URLSearchParams(parameters)}`, bearer());
  } catch (failure) {
    if (failure.status === 401) {
      forget();
    }
    throw failure;
  }
}

/** Loading the page anew leaves none of the data in it. */
function forget() {
  sessionStorage.removeItem(TOKEN);
  location.reload();
}
