import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { AssistantMessage, Llm, LlmRequest } from "threadkeep";
import { onTestFinished } from "vitest";

/** One model API's wire format. */
export interface Protocol<Body = never> {
  /** The end of the path that it serves. */
  path: string;
  read(body: Body): Pick<LlmRequest, "system" | "tools" | "messages" | "maxTokens">;
  whole(answer: AssistantMessage): unknown;
  /** Server-sent events. Text data is sent as it is. */
  events(answer: AssistantMessage): Array<{ event?: string; data: unknown }>;
  error(message: string): unknown;
}

/** Serves `llm` on loopback in a wire protocol until the test ends. */
export async function wireServer(protocol: Protocol, llm: Llm) {
  const bodies: Array<{ model: string; stream?: boolean }> = [];
  const server = createServer(async (request, response) => {
    const reply = (status: number, data: unknown) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(data));
    const body = (await json(request)) as (typeof bodies)[number];
    bodies.push(body);
    try {
      if (!request.url?.split("?")[0].endsWith(protocol.path)) throw new Error(`Nothing is served at ${request.url}`);
      const { signal } = new AbortController();
      const answer = await llm({ ...protocol.read(body as never), model: body.model, purpose: "reply", signal });
      if (!body.stream) return reply(200, protocol.whole(answer));
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (const { event, data } of protocol.events(answer)) {
        response.write(
          `${event ? `event: ${event}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`,
        );
      }
      response.end();
    } catch (error) {
      const { status = 400, message } = error as Error & { status?: number };
      reply(status, protocol.error(message));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, bodies };
}
