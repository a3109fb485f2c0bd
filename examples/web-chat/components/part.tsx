import { type DynamicToolUIPart, getToolName, isToolUIPart, type ToolUIPart, type UIMessage } from "ai";
import Image from "next/image";
import type { ReactNode } from "react";

export interface Decision {
  id: string;
  approved: boolean;
}

/** Left out where it is too late to decide. */
type Decide = ((decision: Decision) => void) | undefined;

const TOOL_STATES: Record<ToolUIPart["state"], string> = {
  "input-streaming": "Preparing",
  "input-available": "Called",
  "approval-requested": "Needs your approval",
  "approval-responded": "Decided",
  "output-available": "Done",
  "output-denied": "Denied",
  "output-error": "Failed",
};

function Tool({ part, onDecide }: { part: ToolUIPart | DynamicToolUIPart; onDecide: Decide }): ReactNode {
  const input = JSON.stringify(part.input ?? {});
  return (
    <div className="tool" data-state={part.state}>
      <div className="row apart">
        <code>{getToolName(part)}</code>
        <span className="badge">{TOOL_STATES[part.state]}</span>
      </div>
      {input !== "{}" && <pre>{input}</pre>}
      {part.state === "output-available" && <pre>→ {JSON.stringify(part.output)}</pre>}
      {part.state === "output-error" && <pre>{part.errorText}</pre>}
      {part.state === "approval-requested" && onDecide && (
        <div className="row">
          <button type="button" className="primary" onClick={() => onDecide({ id: part.approval.id, approved: true })}>
            Approve
          </button>
          <button type="button" onClick={() => onDecide({ id: part.approval.id, approved: false })}>
            Deny
          </button>
        </div>
      )}
    </div>
  );
}

/** Text is shown as text, and only an image that the message itself holds is drawn: nothing here loads a URL. */
export function Part({ part, onDecide }: { part: UIMessage["parts"][number]; onDecide: Decide }): ReactNode {
  if (isToolUIPart(part)) return <Tool part={part} onDecide={onDecide} />;
  switch (part.type) {
    case "text":
      return <p dir="auto">{part.text}</p>;
    case "reasoning":
      return (
        <details className="muted">
          <summary>Reasoning</summary>
          <p dir="auto">{part.text}</p>
        </details>
      );
    case "file":
      if (!part.url.startsWith("data:image/")) return <span className="chip">{part.filename ?? part.mediaType}</span>;
      return <Image src={part.url} alt={part.filename ?? "An attached image"} width={240} height={160} />;
    default:
      return null;
  }
}
