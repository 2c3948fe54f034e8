// How figures, names and addresses are written.

const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString("en");

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log2(size || 1) / 10));
  return `${short.format(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} ms */
export const duration = (ms) =>
  ms < 1000 ? `${short.format(ms)} ms` : `${short.format(ms / 1000)} s`;

/** The time of day, with the date unless it is today. @param {string} timestamp */
export function moment(timestamp) {
  const date = new Date(timestamp);
  if (Number.isNaN(date.getTime())) return timestamp;
  const isToday = date.toDateString() === new Date().toDateString();
  const dateStyle = isToday ? undefined : "medium";
  return date.toLocaleString("en", { dateStyle, timeStyle: "medium", hourCycle: "h23" });
}

/** @param {string[]} parts */
export const address = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/**
 * The name and description in the language that the browser prefers. Those untranslated count as English.
 * @param {string} name
 * @param {{description: string, translations?: Translations}} described
 */
export function localized(name, { description, translations = {} }) {
  const languages = navigator.languages.flatMap((tag) => [tag, tag.split("-")[0]]);
  const lang = languages.find((tag) => tag === "en" || tag in translations) ?? "en";
  const words = translations[lang];
  return { lang, name: words?.name || name, description: words?.description || description };
}
