import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

type Body = Record<string, unknown>;
/** With `events`, the reply is a stream of them, each named after its `type`. */
type Reply = { status?: number; body?: unknown; events?: Body[] };

/** A model server on loopback that records request bodies. It closes when the test ends. */
export async function chatServer(
  respond: (body: Body) => Reply | Promise<Reply>,
): Promise<{ baseURL: string; bodies: Body[] }> {
  const bodies: Body[] = [];
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as Body;
    bodies.push(body);
    const reply = await respond(body);
    if (reply.events) {
      const lines = reply.events.map(
        (data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`,
      );
      response.writeHead(200, { "content-type": "text/event-stream" }).end(lines.join(""));
    } else
      response.writeHead(reply.status ?? 200, { "content-type": "application/json" }).end(JSON.stringify(reply.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, bodies };
}

/** A successful reply with one choice. */
export function completion(message: Body, finishReason = "stop", usage?: Body): Reply {
  const choice = { index: 0, finish_reason: finishReason, message: { role: "assistant", ...message } };
  return { body: { id: "chatcmpl-1", object: "chat.completion", choices: [choice], usage } };
}
