import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { keyShapes } from "../../scripts/key-shapes.js";
import { SECRETLINT_SHAPES } from "../../src/compaction/key-shapes.js";
import { harness, textIn, toolRound } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";

const SECRET = "Zq7wXv9Kp2Lm";

test("the shapes of keys are those of the installed secretlint", async () => {
  expect(SECRETLINT_SHAPES).toEqual(await keyShapes());
  expect(SECRETLINT_SHAPES.length).toBeGreaterThan(20);
});

test.each([
  `<db:password type="plain">${SECRET}</db:password>`,
  `- name: API_TOKEN\n  value: ${SECRET}`,
  `<add key="SmtpPassword" value="${SECRET}"/>`,
  `{"ParameterKey": "DbPassword", "ParameterValue": "${SECRET}"}`,
  `{"SecretString":"{\\"user\\":\\"app\\",\\"value\\":\\"${SECRET}\\"}"}`,
  `mysqldump -u root -p'${SECRET}' shop`,
  `sshpass -p ${SECRET} ssh host`,
  `redis-cli -h cache -a ${SECRET}`,
  `CREATE USER app IDENTIFIED BY '${SECRET}'`,
  `Cookie: a=1; b=2; sid=${SECRET}`,
  `stripe_key=${SECRET}`,
  `${SECRET} is my bank password.`,
  `I use ${SECRET} as the password for the router`,
  `The verification code is ${SECRET}`,
  `smtp_pw: ${SECRET}`,
  `lin_api_${SECRET.repeat(3)}`,
  `新しいdckr_pat_${SECRET.repeat(2)}abc`,
])("nothing that is derived repeats the credential in %j", async (text) => {
  for (const writer of ["model", "hook", "offline"]) {
    const workspace = tempDir();
    const { session, sessions } = harness({
      workspace,
      compaction: { mode: "safeguard" },
      summarise: () => `## Goal\n${text}`,
      ...(writer === "offline" && { llm: "offline" as const }),
    });
    if (writer === "hook") sessions.on("session_before_compact", () => ({ summary: text }));
    const notes: string[] = [];
    sessions.on("memory_flush", ({ path }) => void notes.push(readFileSync(path ?? join(workspace, "none"), "utf8")));
    const answer = { role: "assistant" as const, content: [{ type: "text", text: "Done." }] };
    const ids = await session.append([{ role: "user", content: text }, ...toolRound(text), answer]);
    await session.compact();
    expect(notes).toHaveLength(1);
    expect(notes + textIn(await session.context())).not.toContain(SECRET);
    expect((await session.recall(ids[0])).text).toBe(text);
    await session.branch(null, { summary: true });
    expect(textIn(await session.context())).not.toContain(SECRET);
  }
});

test.each([
  "booking_key=AB12345, ROOM_KEY: 12B, order_key=ord-2031-000417, boarding_pass=LH4412",
  "https://tracker.example/browse?key=SHOP-4412 with next_page_token=CAoQAA12",
  "What is my password? SHOP-4412 is the password reset ticket.",
  "issue_key: SHOP-4412, primary_key=order_id",
  '{"name":"DB_HOST","value":"db-7.internal"}',
  "mysql -h db1 -P3306 -p shop_2031; ssh -p 2222 host; docker run -p 8080:80 web",
  "<password></password><user>ana.k42</user>",
  "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, job 3f2b8c1e-9d4a-4e7b-a1c2-5f6e7d8c9b0a",
])("what is no secret stays in a summary: %j", async (text) => {
  const { session } = harness({ summarise: () => text });
  await session.append([{ role: "user", content: "Look." }, ...toolRound("Done.")]);
  expect((await session.compact()).summary).toContain(text);
});

test("a passphrase of several words goes whole", async () => {
  const { session } = harness({ summarise: () => "My passphrase is correct horse battery staple. Seat 14C." });
  await session.append([{ role: "user", content: "Look." }, ...toolRound("Done.")]);
  expect((await session.compact()).summary).toContain("My passphrase is [redacted]. Seat 14C.");
});
