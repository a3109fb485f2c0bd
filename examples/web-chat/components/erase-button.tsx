import { type ReactNode, useRef } from "react";
import { eraseMyData } from "@/lib/actions";

export function EraseButton(): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = (): void => dialog.current?.close();
  return (
    <>
      <button type="button" className="danger" onClick={() => dialog.current?.showModal()}>
        Erase my data
      </button>
      <dialog ref={dialog} aria-labelledby="erase-title">
        <h2 id="erase-title">Erase all your chats?</h2>
        <p>Every message, version, attachment and summary is removed from the server. This cannot be undone.</p>
        <form action={eraseMyData} onSubmit={close} className="row end">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button type="submit" className="danger">
            Erase everything
          </button>
        </form>
      </dialog>
    </>
  );
}
