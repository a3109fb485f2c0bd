import { createUIMessageStream, type UIMessage, type UIMessageChunk } from "ai";
import { ERROR_TEXT } from "./parts.js";

/** They show nothing. A client that got only these would have an empty answer, which a reload has not. */
const BLANK = ["start", "start-step", "finish-step", "text-start", "text-end", "message-metadata"];

/** The chunks on their way to the client, and a log of those that add to the answer. */
export class Outlet {
  readonly stream: ReadableStream<UIMessageChunk>;
  private output: ReadableStreamDefaultController<UIMessageChunk> | undefined;
  private readonly log: UIMessageChunk[] = [];
  /** What the host wrote before the answer began. */
  private early: UIMessageChunk[] | undefined = [];
  private held: UIMessageChunk[] | undefined = [];
  private finish: UIMessageChunk = { type: "finish" };

  constructor(onCancel: () => void) {
    this.stream = new ReadableStream({
      start: (controller) => {
        this.output = controller;
      },
      cancel: () => {
        this.output = undefined;
        onCancel();
      },
    });
  }

  /** Sends what is stored already. */
  replay(chunks: readonly UIMessageChunk[]): void {
    this.held = undefined;
    for (const chunk of chunks) this.output?.enqueue(chunk);
  }

  begin(messageId: string): void {
    const { early = [] } = this;
    this.early = undefined;
    for (const chunk of [{ type: "start", messageId } as const, ...early]) this.write(chunk);
  }

  write(given: UIMessageChunk): void {
    // How the turn ended is told by `close`, once that is known.
    if (given.type === "error" || given.type === "abort") return;
    // The host may change its data after writing it.
    const chunk: UIMessageChunk = given.type.endsWith("-delta") ? given : JSON.parse(JSON.stringify(given));
    if ("errorText" in chunk) chunk.errorText = ERROR_TEXT;
    if ("transient" in chunk && chunk.transient) this.output?.enqueue(chunk);
    else if (this.early) this.early.push(chunk);
    else if (chunk.type === "finish") {
      const { messageMetadata, ...finish } = chunk;
      this.finish = finish;
      if (messageMetadata !== undefined) this.write({ type: "message-metadata", messageMetadata });
    } else {
      this.remember(chunk);
      this.send(chunk);
    }
  }

  close(last: UIMessageChunk = this.finish): void {
    const { output } = this;
    output?.enqueue(last);
    output?.close();
    this.output = undefined;
  }

  /** The answer as a client has it that began with `base`. The SDK's own reader puts it together. */
  async answer(base: UIMessage): Promise<UIMessage> {
    let answer = base;
    const chunks = structuredClone(this.log);
    await createUIMessageStream({
      originalMessages: [base],
      execute({ writer }) {
        for (const chunk of chunks) writer.write(chunk);
      },
      onFinish({ responseMessage }) {
        answer = responseMessage;
      },
    }).pipeTo(new WritableStream());
    return answer;
  }

  private send(chunk: UIMessageChunk): void {
    if (this.held && BLANK.includes(chunk.type)) this.held.push(chunk);
    else this.replay([...(this.held ?? []), chunk]);
  }

  /** Deltas are joined, or a call's input would be parsed again for each. */
  private remember(chunk: UIMessageChunk): void {
    const last = this.log.at(-1);
    if (chunk.type === "tool-input-delta" && last?.type === chunk.type && last.toolCallId === chunk.toolCallId)
      last.inputTextDelta += chunk.inputTextDelta;
    else if (isPlainDelta(chunk) && isPlainDelta(last) && last.type === chunk.type && last.id === chunk.id)
      last.delta += chunk.delta;
    else this.log.push({ ...chunk });
  }
}

function isPlainDelta(chunk: UIMessageChunk | undefined): chunk is Extract<UIMessageChunk, { delta: string }> {
  return (chunk?.type === "text-delta" || chunk?.type === "reasoning-delta") && !chunk.providerMetadata;
}
