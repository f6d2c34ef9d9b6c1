// The live list of runs. A browser allows six connections to a server, so one tab listens and tells the others.

import { FEED, Refused, request } from "./api.js";

const RETRY_MS = 1500;
const tabs = new BroadcastChannel(FEED);

/** @type {Feed} */
export const feed = { state: "connecting", runs: null, connections: 0 };

/** Ends the wait between two attempts. Null in the tabs that are only told. @type {(() => void) | null} */
let wake = null;

/** @param {() => void} changed */
export function follow(changed) {
  /** @param {Partial<Feed>} news */
  const publish = (news) => {
    tabs.postMessage(Object.assign(feed, news));
    changed();
  };
  tabs.onmessage = ({ data }) => {
    if (data !== "hello") {
      Object.assign(feed, data);
      changed();
    } else if (wake) {
      tabs.postMessage(feed);
      wake();
    }
  };
  tabs.postMessage("hello");
  navigator.locks.request(FEED, async () => {
    for (wake = () => {}; ;) {
      const error = await listen(publish).catch((error) => error);
      const isLocked = error instanceof Refused && error.status === 401;
      publish(isLocked ? { state: "locked", runs: null } : { state: "offline" });
      await new Promise((resolve) => {
        wake = () => resolve(null);
        if (!isLocked) setTimeout(wake, RETRY_MS);
      });
    }
  });
}

/** For when there is a new token. */
export function reconnect() {
  if (wake) wake();
  else tabs.postMessage("hello");
}

/** EventSource cannot send a header, and the token must stay out of addresses. @param {(news: Partial<Feed>) => void} publish */
async function listen(publish) {
  const body = /** @type {ReadableStream} */ ((await request("events")).body);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const connections = feed.connections + 1;
  /** @type {Map<string, Run>} */
  const runs = new Map();
  for (let rest = ""; ;) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const { changed, removed } = JSON.parse(line.slice("data:".length));
      for (const run of changed) runs.set(run.id, run);
      for (const id of removed) runs.delete(id);
      publish({ state: "live", runs: [...runs.values()], connections });
    }
  }
}
