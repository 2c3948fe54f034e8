const { AsyncLocalStorage } = require("node:async_hooks");

/** @import { Call } from "./call.cjs" */

const TRIAL_CALLS = 1000;

/**
 * Finds the call on whose behalf a request to the host is made.
 *
 * AsyncLocalStorage slows every promise in the process, so a plugin that gets through its first
 * calls without asking the host for anything stops paying for it, until it does ask.
 */
class Parents {
  /** @type {AsyncLocalStorage<Call>} */
  #storage = new AsyncLocalStorage();
  #trackedCallsLeft = TRIAL_CALLS;
  /** @type {Call | undefined} */
  #lastUntracked;

  /**
   * @template P
   * @param {(params: P, call: Call) => unknown} serve
   * @param {P} params
   * @param {Call} call
   */
  run(serve, params, call) {
    if (this.#trackedCallsLeft > 0) {
      this.#trackedCallsLeft -= 1;
      return this.#storage.run(call, serve, params, call);
    }
    if (!this.#lastUntracked) this.#storage.disable();
    this.#lastUntracked = call;
    return serve(params, call);
  }

  /** For a plugin whose requests may come back round to it, which the host must be able to tell. */
  trackAlways() {
    this.#trackedCallsLeft = Infinity;
  }

  /**
   * A call that began untracked is recognised only if it is the one call in flight.
   * @param {number} inFlight
   */
  current(inFlight) {
    this.trackAlways();
    const call = this.#storage.getStore() ?? (inFlight === 1 ? this.#lastUntracked : undefined);
    return call?.ended === false ? call : undefined;
  }
}

exports.Parents = Parents;
