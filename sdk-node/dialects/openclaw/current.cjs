/** The process's one plugin, for the SDK's functions, which are not handed it. */
exports.current = {
  /** @type {import("../../runner/lifecycle.cjs").Runtime | undefined} */
  runtime: undefined,
  /** Until `register` has returned. */
  isLoading: true,
};
