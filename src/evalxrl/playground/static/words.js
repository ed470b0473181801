// The visitor's language: texts, numbers and error messages.

import en from "./en.js";
import pt from "./pt.js";
import { html } from "./dom.js";
import { data, settings, toNumber } from "./state.js";

const browsers = navigator.language.startsWith("pt") ? "pt" : "en";
const preferred = (data.recording ?? data).language ?? browsers;
export const language = settings.oneOf("lang", ["en", "pt"]) || preferred;
export const words = { en, pt }[language];

const formats = [0, 1, 2, 3, 4].map(
  (digits) => new Intl.NumberFormat(words.locale, { maximumFractionDigits: digits }),
);

export function number(value, digits = 2) {
  return formats[digits].format(Number(value.toFixed(digits)) + 0).replace("-", "−");
}

/** Reads what `number` writes. A comma or point that does not group thousands is a decimal mark. */
export function readNumber(text) {
  const { thousands, decimal } = words;
  const grouped = new RegExp(`^[\\s+−-]*[1-9]\\d{0,2}([${thousands}]\\d{3})+([${decimal}]\\d*)?\\s*$`);
  const plain = grouped.test(text) ? text.replaceAll(thousands, "") : text;
  return toNumber(plain.replace(",", ".").replace("−", "-"));
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);

export function fill(text, values) {
  return text.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

/** Stars set a phrase in bold. */
export const rich = (text) =>
  text.split("*").map((part, i) => (i % 2 ? html("strong", part) : part));

export const paragraphs = (texts) => texts.map((text) => html("p", rich(text)));

export function complaint(error) {
  return fill(words.errors[error.code], { ...error, field: words.names[error.field] });
}
