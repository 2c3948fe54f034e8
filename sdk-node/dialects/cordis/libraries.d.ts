// An install fetches these for each plugin, so the SDK is checked without their types.
declare module "@deepseek-ai/*";
