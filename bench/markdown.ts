export function printRow(cells: readonly (string | number)[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function printHeading(cells: readonly string[]): void {
  console.log();
  printRow(cells);
  printRow(cells.map(() => "---"));
}

export function figure(value: number, digits = 3): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: digits });
}
