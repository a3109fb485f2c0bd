import type { ReactNode } from "react";

interface Props {
  /** Unlike `disabled`, this leaves the keyboard's focus where it is. */
  off: boolean;
  label?: string;
  onClick: () => void;
  children: ReactNode;
}

export function Action({ off, label, onClick, children }: Props): ReactNode {
  return (
    <button type="button" className="quiet" aria-label={label} aria-disabled={off} onClick={off ? undefined : onClick}>
      {children}
    </button>
  );
}
