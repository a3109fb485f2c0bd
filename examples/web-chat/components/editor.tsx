import { type ReactNode, type SyntheticEvent, useState } from "react";
import { TextBox } from "./text-box";

interface Props {
  initial: string;
  onSave: (text: string) => void;
  onCancel: () => void;
}

export function Editor({ initial, onSave, onCancel }: Props): ReactNode {
  const [text, setText] = useState(initial);

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (text.trim()) onSave(text.trim());
  }

  return (
    <form onSubmit={submit} onKeyDown={(event) => event.key === "Escape" && onCancel()}>
      <TextBox aria-label="Edit your message" autoFocus value={text} onText={setText} />
      <div className="row">
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
        <button type="submit" className="primary">
          Save
        </button>
      </div>
    </form>
  );
}
