import type { ReactNode } from "react";
import type { StoredUIMessage } from "threadkeep/ai-sdk";
import { Action } from "./action";

interface Props {
  versions: NonNullable<StoredUIMessage["versions"]>;
  off: boolean;
  onChoose: (version: string) => void;
}

export function Versions({ versions: { ids, current }, off, onChoose }: Props): ReactNode {
  const [previous, next] = [ids[current - 1], ids[current + 1]];
  return (
    <>
      <Action label="Previous version" off={off || !previous} onClick={() => previous && onChoose(previous)}>
        ←
      </Action>
      <span>
        {current + 1} / {ids.length}
      </span>
      <Action label="Next version" off={off || !next} onClick={() => next && onChoose(next)}>
        →
      </Action>
    </>
  );
}
