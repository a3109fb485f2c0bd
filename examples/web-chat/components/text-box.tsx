import type { ComponentProps, KeyboardEvent, ReactNode } from "react";

function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

/** Enter submits its form, and Shift+Enter starts a new line. */
export function TextBox({
  onText,
  ...props
}: ComponentProps<"textarea"> & { onText: (text: string) => void }): ReactNode {
  return (
    <textarea
      rows={2}
      dir="auto"
      onChange={(event) => onText(event.target.value)}
      onKeyDown={submitOnEnter}
      {...props}
    />
  );
}
