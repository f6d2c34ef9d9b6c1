// The side that runs in dsh's page: an entry in the sidebar, and the dashboard in a frame.

/** @typedef {{ address?: string | null, start?: string, fault?: string }} Found */

const { __ModuleLoader__: loader } = /** @type {any} */ (globalThis);

loader.load({
  id: "autoknit-dsh-panel",
  /** @param {(name: string) => any} dshModule */
  factory(dshModule) {
    const { createElement: h, useEffect, useState } = dshModule("react");
    const POLL_MS = 2000;

    /** Asks only while the panel is open and in view. @returns {Found | null} */
    function useDashboard() {
      const [found, setFound] = useState(null);
      useEffect(() => {
        const ask = async () => {
          if (document.hidden) return;
          // dsh itself says when it is out of reach.
          const response = await fetch("api/autoknit.dashboard").catch(() => null);
          if (response?.ok) setFound(await response.json());
          else if (response) setFound({ fault: `dsh answered ${response.status}` });
        };
        const timer = setInterval(ask, POLL_MS);
        ask();
        return () => clearInterval(timer);
      }, []);
      return found;
    }

    /** @param {string} title @param {string} advice @param {string | undefined} command */
    function notice(title, advice, command) {
      const style = { margin: "auto", padding: 48, textAlign: "center" };
      return h("div", { role: "status", style }, h("h2", null, title), h("p", null, advice), h("code", null, command));
    }

    function Page() {
      const found = useDashboard();
      if (!found) return null;
      if (found.fault) {
        const advice = `${found.fault}. If autoknit has moved, install the panel again:`;
        return notice("autoknit cannot be asked", advice, "autoknit panel install");
      }
      if (!found.address) {
        return notice("The dashboard is not running", "Start it in a terminal, and it will appear here:", found.start);
      }
      return h("iframe", {
        key: found.address,
        src: found.address,
        title: "autoknit",
        allow: "clipboard-write",
        referrerPolicy: "no-referrer",
        style: { width: "100%", height: "100%", border: 0 },
      });
    }

    function Icon() {
      const graph = "M1.5 6h4v4h-4zM10.5 1.5h4v4h-4zM10.5 10.5h4v4h-4zM5.5 8H8M10.5 3.5H8v9h2.5";
      const shape = h("path", { d: graph, fill: "none", stroke: "currentColor", strokeLinejoin: "round" });
      return h("svg", { viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": true }, shape);
    }

    return {
      inject: ["slots"],
      /** @param {{ slots: any }} dsh */
      apply({ slots }) {
        const entry = { name: "sidebar.panellist", id: "autoknit", order: 50, label: () => "autoknit" };
        slots.inject("main", () => slots.register({ name: "main", key: "autoknit" }, Page));
        slots.inject(entry.name, () => slots.register(entry, Icon));
      },
    };
  },
});
