// Shows the view that the address names, and keeps it fresh.

import { el, patch, region } from "./dom.js";
import { address } from "./format.js";
import { button, changes, link, problem } from "./parts.js";
import { ask, HostGone, isSignedIn, SignedOut, signIn, signOut } from "./rpc.js";
import { hooksView } from "./views/hooks.js";
import { pluginView } from "./views/plugin.js";
import { pluginsView } from "./views/plugins.js";
import { registryView } from "./views/registry.js";
import { signInView } from "./views/sign-in.js";
import { toolsView } from "./views/tools.js";

const POLL_MS = 1000;
const PATIENCE_MS = 10_000;

/** @type {Record<string, (...parts: string[]) => View>} */
const SECTIONS = {
  Plugins: (id, tab) => (id ? pluginView(id, tab) : pluginsView()),
  Tools: toolsView,
  Hooks: hooksView,
  Registry: registryView,
};

/** @type {View | undefined} */
let current;
let wake = () => {};

async function navigate() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) {
    history.replaceState(null, "", "/");
    const refusal = await signIn(ticket).catch((error) => error);
    if (!isSignedIn()) return showSignIn(refusal);
  }
  if (!isSignedIn()) return showSignIn();

  const [first, ...parts] = location.hash.slice(2).split("/").map(decoded);
  const section = Object.keys(SECTIONS).find((name) => name.toLowerCase() === first) ?? "Plugins";
  const links = Object.keys(SECTIONS).map((name) =>
    link(name, address(name.toLowerCase()), name === section),
  );
  current = SECTIONS[section](...parts);
  show(parts[0] || section, current.element, [
    el("nav", { "aria-label": "Sections" }, links),
    button("Sign out", showSignIn, "quiet"),
  ]);
  poll(current);
}

/** @param {string} part */
const decoded = (part) => new URLSearchParams(`part=${part}`).get("part") ?? "";

/** @param {unknown} [reason] */
function showSignIn(reason) {
  signOut();
  current = undefined;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  show("Sign in", signInView(reason, navigate), []);
}

/** @type {(title: string, element: Element, controls: Child) => void} */
function show(title, element, controls) {
  document.title = `${title} · openclaw`;
  const icon = el("img", { src: "/console/icon.svg", alt: "", width: 22, height: 22 });
  patch(region("top"), el("span", { class: "brand" }, icon, "openclaw"), controls);
  showTrouble();
  region("view").replaceChildren(element);
  region("view").focus({ preventScroll: true });
}

/** @param {unknown} [error] */
function showTrouble(error) {
  patch(region("trouble"), error !== undefined && problem(error));
  region("view").classList.toggle("stale", error instanceof HostGone);
}

/** Until another view takes its place. @param {View} view */
async function poll(view) {
  while (view === current) {
    const failure = document.hidden ? undefined : await refresh(view).catch((error) => error);
    if (view !== current) return;
    if (failure instanceof SignedOut) {
      return showSignIn({ message: "The sign-in has expired, or the host was restarted." });
    }
    showTrouble(failure);
    await new Promise((resolve) => {
      wake = () => resolve(null);
      setTimeout(resolve, POLL_MS);
    });
  }
}

/** @param {View} view */
async function refresh(view) {
  await view.refresh(await ask("host.status", {}, AbortSignal.timeout(PATIENCE_MS)));
}

changes.addEventListener("change", () => wake());
addEventListener("hashchange", navigate);
navigate();
