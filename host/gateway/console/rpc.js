// The way to the host. The key is this tab's alone, and is sent only as a header.

const KEY = "openclaw.key.v1";

export class HostGone extends Error {
  message = "The host is not answering.";
  hint = "Check that `openclaw serve` is running. The console keeps trying.";
}

export class SignedOut extends Error {}

export const isSignedIn = () => sessionStorage.getItem(KEY) !== null;

export const signOut = () => sessionStorage.removeItem(KEY);

/** Trades a ticket or the host's token for a key. @param {string} pass */
export async function signIn(pass) {
  if (!/^[ -~]+$/.test(pass)) throw new SignedOut("A token has only ASCII letters and signs.");
  sessionStorage.setItem(KEY, (await post("/console/sign-in", pass)).key);
}

/**
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {object | string} params As JSON text where a long number must keep its digits.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Results[Method]>}
 */
export async function ask(method, params = {}, signal) {
  const json = typeof params === "string" ? params : JSON.stringify(params);
  const request = `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${json}}`;
  const { result, error } = await post("/rpc", sessionStorage.getItem(KEY) ?? "", request, signal);
  if (error) throw Object.assign(new Error(error.message), { hint: error.data?.hint });
  return result;
}

/** @param {string} path @param {string} bearer @param {string} [body] @param {AbortSignal} [signal] */
async function post(path, bearer, body, signal) {
  const headers = { authorization: `Bearer ${bearer}`, "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body, signal }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  // What is not JSON comes from a proxy that cannot reach the host.
  if (!response || !answer) throw new HostGone();
  if (response.ok) return answer;
  throw new (response.status === 401 ? SignedOut : Error)(answer.error.message);
}
