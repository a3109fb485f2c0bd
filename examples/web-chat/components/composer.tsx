import { convertFileListToFileUIParts, type FileUIPart } from "ai";
import { type ChangeEvent, type ReactNode, type SyntheticEvent, useRef, useState } from "react";
import { TextBox } from "./text-box";

const ACCEPTED = "image/png,image/jpeg,image/webp,image/gif,application/pdf,text/plain,text/markdown,text/csv";
const MAX_FILE_MB = 4;

interface Props {
  busy: boolean;
  onSend: (text: string, files: FileUIPart[]) => void;
  onStop: () => void;
}

export function Composer({ busy, onSend, onStop }: Props): ReactNode {
  const [text, setText] = useState("");
  const [files, setFiles] = useState<FileUIPart[]>([]);
  const [problem, setProblem] = useState("");
  const picker = useRef<HTMLInputElement>(null);
  const empty = !text.trim() && files.length === 0;

  async function attach({ target }: ChangeEvent<HTMLInputElement>): Promise<void> {
    const tooLarge = [...(target.files ?? [])].find((file) => file.size > MAX_FILE_MB * 1e6);
    setProblem(tooLarge ? `${tooLarge.name} is larger than ${MAX_FILE_MB} MB.` : "");
    const added = tooLarge ? [] : await convertFileListToFileUIParts(target.files ?? undefined);
    setFiles((old) => [...old.filter((file) => !added.some((other) => other.filename === file.filename)), ...added]);
    target.value = "";
  }

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (busy || empty) return;
    onSend(text.trim(), files);
    setText("");
    setFiles([]);
    setProblem("");
  }

  return (
    <form className="composer" onSubmit={submit}>
      {problem && <p role="alert">{problem}</p>}
      {files.length > 0 && (
        <div className="row">
          {files.map((file) => (
            <button
              key={file.filename}
              type="button"
              className="chip"
              aria-label={`Remove ${file.filename}`}
              onClick={() => setFiles(files.filter((other) => other !== file))}
            >
              {file.filename} ×
            </button>
          ))}
        </div>
      )}
      <TextBox id="message" aria-label="Message" placeholder="Write a message" value={text} onText={setText} />
      <div className="row apart">
        <input ref={picker} type="file" hidden multiple accept={ACCEPTED} onChange={attach} />
        <button type="button" className="quiet" onClick={() => picker.current?.click()}>
          Attach
        </button>
        {/* One button for both, so that it keeps the keyboard's focus. */}
        <button type="button" className="primary" aria-disabled={!busy && empty} onClick={busy ? onStop : submit}>
          {busy ? "Stop" : "Send"}
        </button>
      </div>
    </form>
  );
}
