interface Heading {
  line: number;
  level: number;
  title: string;
}

/** Each named section of a Markdown text with its subsections, or `undefined` where there is none. Case is ignored. */
export function markdownSections(markdown: string, names: readonly string[]): Array<string | undefined> {
  const lines = markdown.split(/\r?\n/);
  const headings = headingsOf(lines);
  return names.map((name) => {
    const start = headings.find(({ title }) => title.toLowerCase() === name.trim().toLowerCase());
    const end = start && headings.find(({ line, level }) => line > start.line && level <= start.level);
    return start && lines.slice(start.line, end?.line).join("\n").trim();
  });
}

function headingsOf(lines: readonly string[]): Heading[] {
  const headings: Heading[] = [];
  let openFence: string | undefined;
  lines.forEach((text, line) => {
    const fence = /^ {0,3}(`{3,}|~{3,})/.exec(text)?.[1];
    if (openFence === undefined) openFence = fence;
    else if (fence?.startsWith(openFence)) openFence = undefined;
    const [, marks, title] = (openFence === undefined && /^ {0,3}(#{1,6})[ \t](.*)$/.exec(text)) || [];
    if (marks && title)
      headings.push({
        line,
        level: marks.length,
        title: title
          .trim()
          .replace(/ #{1,6}$/, "")
          .trim(),
      });
  });
  return headings;
}
