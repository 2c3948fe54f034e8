// What the page reads of the control API's answers; see docs/control-api.md.

interface Problem {
  message: string;
  hint?: string;
}

type Translations = Record<string, { name: string; description: string }>;

interface PluginSummary {
  id: string;
  version: string;
  description: string;
  translations?: Translations;
  state: string;
  pid: number | null;
  restarts: number;
  tools: string[];
  hooks: string[];
  commands: string[];
  error: string | null;
  origin: string;
  memoryBytes: number;
  lastFailure: Failure | null;
}

interface Failure {
  at: string;
  reason: string;
  calls: string[];
  stderr: string[];
  hint: string | null;
}

interface HostStatus {
  version: string;
  plugins: PluginSummary[];
  warnings: Problem[];
}

interface Sample {
  at: number;
  memoryBytes: number;
  calls: number;
  failures: number;
  callSeconds: number;
}

interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
}

interface Tool {
  name: string;
  description?: string;
  inputSchema: Schema;
}

interface Step {
  event: string;
  plugin: string;
  observer: boolean;
  durationMs: number;
  result: Record<string, unknown>;
  error: string | null;
}

interface Tried {
  result: {
    content: { type: string; text?: string; data?: string; mimeType?: string }[];
    structuredContent?: unknown;
    isError?: boolean;
  };
  durationMs: number;
  steps: Step[];
}

interface Hook {
  name: string;
  event: string;
  hears: string[];
  enabled: boolean;
  priority: number;
  observer: boolean;
  triggerCount: number;
  lastTriggered: string | null;
  error: string | null;
}

interface Permission {
  word: string;
  meaning: string;
}

interface Settings {
  config: Record<string, unknown>;
  configSchema: Schema | null;
  secretKeys: string[];
  sandboxed: boolean;
  granted: Permission[];
  withheld: Permission[];
}

interface Release {
  name: string;
  version: string;
  description: string;
  translations?: Translations;
  permissions: string[];
  publisher: string;
  size: number;
}

interface Question {
  number: number;
  permissions: Permission[];
  proposal: {
    id: string;
    version: string;
    source: string;
    updates: string | null;
    hooks: string[];
    cautions: string[];
  };
}

interface Install {
  progress: string[];
  question: Question | null;
  done: boolean;
  installed: string[];
  warnings: Problem[];
  errors: Problem[];
}

/** Each method's result. */
interface Results {
  "host.status": HostStatus;
  "hooks.list": Hook[];
  "tools.list": { tools: Tool[] };
  "tools.try": Tried;
  "plugins.history": Sample[];
  "plugins.inspect": { warnings: string[] };
  "plugins.logs": { time: string; source: string; text: string }[];
  "plugins.settings": Settings;
  "plugins.configure": Problem[];
  "plugins.grant": Problem[];
  "plugins.enable": Problem[];
  "plugins.uninstall": Problem[];
  "plugins.restart": null;
  "registry.search": Release[];
  "installs.start": number;
  "installs.get": Install;
  "installs.answer": null;
}

/** Made once for each visit, and refreshed with what it shows for as long as the visit lasts. */
interface View<Shown = HostStatus> {
  element: Element;
  refresh(shown: Shown): Promise<void> | void;
}

type Child = Node | string | false | null | undefined | Child[];
