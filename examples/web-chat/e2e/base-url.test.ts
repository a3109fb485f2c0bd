import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { standIn } from "../lib/stand-in.ts";
import { fixture } from "./fixture.ts";

const calls: string[] = [];
let refusing = false;
const provider = createServer(async (request, response) => {
  const body = await text(request);
  calls.push(`${request.url} ${request.headers.authorization} ${JSON.parse(body).model}`);
  if (refusing) response.writeHead(401).end('{"error":{"message":"Wrong key"}}');
  else response.end(await (await standIn("", { body })).text());
}).listen(0, "127.0.0.1");
await once(provider, "listening");
after(() => provider.close());

const { app, visit } = await fixture({
  MODEL_BASE_URL: `http://127.0.0.1:${(provider.address() as AddressInfo).port}/v1`,
  MODEL_ID: "some-model",
  MODEL_API_KEY: "some-key",
});

test("a base URL sends the calls to that server, and a failed one can be tried again", async () => {
  const user = await visit("remote");
  await user.say("Count to 2");
  assert.deepEqual(calls, ["/v1/chat/completions Bearer some-key some-model"]);

  refusing = true;
  await user.say("Count to 3");
  await user.shoot("desktop-failure");
  refusing = false;
  await user.turn(() => user.button("Try again").click());
  await user.reload();
  assert.deepEqual(await user.texts(), ["Count to 2", "1, 2", "Count to 3", "1, 2, 3"]);
  assert.match(app.errors.splice(0).join(""), /Wrong key/);
});
