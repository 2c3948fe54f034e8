export { default, default as Schema } from "@deepseek-ai/schemastery";
