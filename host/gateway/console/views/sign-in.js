import { el, patch } from "../dom.js";
import { field } from "../fields.js";
import { form, problem, prose, submit } from "../parts.js";
import { signIn } from "../rpc.js";

/** @param {unknown} reason Why it is shown, unless this is a first visit. @param {() => unknown} enter */
export function signInView(reason, enter) {
  const token = el("input", { type: "password", required: true });
  const refusal = el("div", { role: "alert" }, reason !== undefined && problem(reason, "warn"));
  const description = "It is in host/token in the state folder, or in OPENCLAW_TOKEN.";
  const trade = () =>
    signIn(token.value.trim()).then(enter, (error) => patch(refusal, problem(error)));
  return el(
    "section",
    { class: "card sign-in" },
    el("h1", {}, "Sign in"),
    refusal,
    el("p", {}, prose("Run `openclaw console` on the host's machine, or enter its token.")),
    form(trade, field("Token", { description }, token), submit("Sign in")),
  );
}
