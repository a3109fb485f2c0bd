import type { UIMessage } from "ai";
import type { ReactNode } from "react";
import { Action } from "./action";

interface Props {
  message: UIMessage;
  off: boolean;
  onChoose: (version: string) => void;
}

export function Versions({ message, off, onChoose }: Props): ReactNode {
  const { ids, index } = { ids: [message.id], index: 0 };
  if (ids.length < 2) return null;
  const [previous, next] = [ids[index - 1], ids[index + 1]];
  return (
    <>
      <Action label="Previous version" off={off || !previous} onClick={() => previous && onChoose(previous)}>
        ‹
      </Action>
      <span>
        {index + 1} / {ids.length}
      </span>
      <Action label="Next version" off={off || !next} onClick={() => next && onChoose(next)}>
        ›
      </Action>
    </>
  );
}
