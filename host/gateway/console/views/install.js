// An install, followed in a dialog that puts the host's questions to the user.

import { el, patch } from "../dom.js";
import { address } from "../format.js";
import { button, modal, problem, report } from "../parts.js";
import { ask } from "../rpc.js";

const POLL_MS = 250;

/** Closing the dialog declines whatever has yet to be agreed to. @param {string} name @param {string} source */
export async function install(name, source) {
  const install = await ask("installs.start", { source });
  const body = el("div", { "aria-live": "polite" });
  const dialog = modal(`Install ${name}`, body);
  /** @type {(question: Question, allow: boolean) => Promise<null>} */
  const answer = ({ number }, allow) =>
    ask("installs.answer", { install, proposal: number, allow });
  try {
    for (;;) {
      const state = await ask("installs.get", { install });
      const { question } = state;
      if (state.done) return finish(state);
      if (!question) patch(body, el("p", { class: "muted" }, state.progress.at(-1) ?? "Starting"));
      else if (dialog.open) await answer(question, await consent(question, dialog, body));
      else await answer(question, false);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  } finally {
    dialog.close();
  }
}

/** @param {Install} state */
function finish({ installed, warnings, errors }) {
  if (errors.length > 0) throw errors[0];
  const needsConfig = warnings.some((warning) => "lacksConfig" in warning);
  report(`Installed ${installed.join(", ")}.`, warnings);
  location.hash = address("plugins", installed[0], needsConfig ? "config" : "overview");
}

/** @type {(question: Question, dialog: HTMLDialogElement, body: Element) => Promise<boolean>} */
function consent({ proposal, permissions }, dialog, body) {
  const { id, version, source, updates, hooks, cautions } = proposal;
  /** @type {(title: string, items: string[]) => Child} */
  const list = (title, items) =>
    items.length > 0 && [
      el("h3", {}, title),
      el(
        "ul",
        {},
        items.map((it) => el("li", {}, it)),
      ),
    ];
  return new Promise((resolve) => {
    const decline = button("Decline", () => resolve(false));
    dialog.onclose = () => resolve(false);
    patch(body);
    patch(
      body,
      el("p", {}, `${id} ${version}${updates ? `, replacing ${updates}` : ""}, from ${source}`),
      list(
        "It may",
        permissions.map((permission) => permission.meaning),
      ),
      list("It hooks these events, and so can see and change other plugins' calls", hooks),
      cautions.map((message) => problem({ message }, "warn")),
      el(
        "div",
        { class: "actions" },
        decline,
        button("Allow", () => resolve(true), "primary"),
      ),
    );
    decline.focus();
  });
}
