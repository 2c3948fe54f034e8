// npm's `cordis` has no `ctx.waterfall`, so that name gives DeepSeek Harness's fork.
export * from "@deepseek-ai/cordis";
