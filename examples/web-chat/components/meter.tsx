import type { ReactNode } from "react";
import type { SessionStatus, UsageTotal } from "threadkeep";

const { format } = new Intl.NumberFormat("en");

/** How full the model's window is, and what the chat has used so far. */
export function Meter({ status, usage }: { status: SessionStatus; usage: UsageTotal[] }): ReactNode {
  const { tokens, contextWindow, threshold, compactionCount, pins } = status;
  const sum = (of: (total: UsageTotal) => number): string => format(usage.reduce((n, u) => n + of(u), 0));
  const figures = {
    Context: `${format(tokens)} of ${format(contextWindow)} tokens`,
    "Summarised above": `${format(threshold)} tokens`,
    Compactions: format(compactionCount),
    "Pinned notes": format(pins.length),
    "Model calls": sum((total) => total.calls),
    "Input tokens": sum((total) => total.input + total.cacheRead + total.cacheWrite),
    "Output tokens": sum((total) => total.output),
  };
  return (
    <details className="meter">
      <summary>
        <meter aria-hidden value={tokens} max={contextWindow} high={threshold} optimum={0} />
        Context {Math.round((100 * tokens) / contextWindow)}%
      </summary>
      <dl>
        {Object.entries(figures).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </details>
  );
}
