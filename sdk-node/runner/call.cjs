/** One request of the host's while it is being served. */
class Call {
  /** @type {AbortController | undefined} Made on demand: it costs more than a whole call. */
  #controller;
  #notify;
  #showsProgress;
  /** Answered or cancelled. */
  ended = false;
  /** @type {string | undefined} */
  workspaceDir;

  /**
   * @param {number} id
   * @param {boolean} showsProgress
   * @param {(method: string, params: object) => void} notify
   */
  constructor(id, showsProgress, notify) {
    this.id = id;
    this.#showsProgress = showsProgress;
    this.#notify = notify;
  }

  get signal() {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  /**
   * A getter, so that `{ progress }` can be taken out of the call and still work.
   * @returns {(progress: number, total?: number, message?: string) => void}
   */
  get progress() {
    return (progress, total, message) => {
      if (!this.#showsProgress || this.ended) return;
      this.#notify("$/progress", { id: this.id, progress, total, message });
    };
  }

  cancel() {
    this.#controller ??= new AbortController();
    this.#controller.abort();
  }
}

exports.Call = Call;
