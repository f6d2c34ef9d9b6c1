// Requests, and the token that they need.

/** The token is kept for this origin alone. A cookie would go to every other server on this machine too. */
const TOKEN = "autoknit.token";

/** Any page on loopback may frame this one. So a frame shares nothing with tabs, and has only the token it is given. */
const isFramed = window.top !== window;

/** The name under which tabs share the list of runs. */
export const FEED = isFramed ? crypto.randomUUID() : "autoknit.feed";

/** @type {Map<string, string>} */
const memory = new Map();

/** @type {Pick<Storage, "getItem" | "setItem" | "removeItem">} */
export const storage = isFramed
  ? {
      getItem: (key) => memory.get(key) ?? null,
      setItem: (key, value) => memory.set(key, value),
      removeItem: (key) => memory.delete(key),
    }
  : localStorage;

export class Refused extends Error {
  /** @param {number} status @param {Fault} fault */
  constructor(status, fault) {
    super(fault.message);
    this.status = status;
    this.next_step = fault.next_step;
  }
}

/** Takes the token, or a ticket for it, out of the address. Returns whether there was one. */
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [token, ticket, run] = ["token", "ticket", "run"].map((name) => given.get(name));
  if (!token && !ticket) return false;
  history.replaceState(null, "", run ? `#/${encodeURIComponent(run)}` : "#/");
  // An old address must not displace a token that works.
  const proven = token
    ? request("runs", {}, token).then(() => ({ token }))
    : request("token", { method: "POST" }, ticket).then((response) => response.json());
  await proven.then(
    (answer) => storage.setItem(TOKEN, answer.token),
    () => {},
  );
  return true;
}

/** @param {string} path @param {RequestInit} [init] @param {string | null} [secret] */
export async function request(path, init, secret = storage.getItem(TOKEN)) {
  const headers = { authorization: `Bearer ${encodeURIComponent(secret ?? "")}` };
  // The cookies of other servers here, such as dsh, must not reach whoever has this port next.
  const response = await fetch(`api/${path}`, { ...init, headers, credentials: "omit" }).catch(() => {
    throw new Refused(0, {
      message: "The dashboard does not answer.",
      next_step: "Start it with `autoknit dashboard`.",
    });
  });
  if (!response.ok) throw new Refused(response.status, await response.json());
  return response;
}
