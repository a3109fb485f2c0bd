import { safeLine } from "../shared/output.js";

/** Markup that came from a template. Any other value that goes into one is escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

type Value = Markup | string | number | false | undefined | readonly Value[];

function sourceOf(value: Value): string {
  if (value instanceof Markup) return value.source;
  if (typeof value === "object") return value.map(sourceOf).join("");
  if (value === false || value === undefined) return "";
  // Controls and changes of direction are spelt out, so that no text can reorder what is around it.
  return safeLine(value).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

export function html(strings: TemplateStringsArray, ...values: Value[]): Markup {
  return new Markup(strings.map((text, index) => text + sourceOf(values[index])).join(""));
}
