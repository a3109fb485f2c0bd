import { countTokens, emptyLedger, type ModelMessage, renderLedger, updateLedger } from "threadkeep";
import { describe, expect, it } from "vitest";

const user = (content: string): ModelMessage => ({ role: "user", content });
const call = (name: string, args: Record<string, unknown>, id = name): ModelMessage => ({
  role: "assistant",
  content: [{ type: "toolCall", id, name, arguments: args }],
});
const typed = (text: string) => updateLedger(emptyLedger(), [user(text)]).fromUser;
const codes = (prefix: string, length: number) => Array.from({ length }, (_, index) => `${prefix}-${index + 1000}`);

describe("identifiers", () => {
  it.each([
    "d703a1a9-1b7b-4fb1-b512-c9738b1fe617",
    "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "https://example.com/a_(b)?page=2&q=x#top",
    "ana+work@example.org",
    "src/app/main.ts",
    "~/notes/plan",
    "C:\\Users\\ana\\plan.docx",
    "/srv/文档/报告.pdf",
    "INV-2041",
    "#4821",
    "ORD_77x9",
    "K7QX2M",
    "QXKZPM",
    "88213409",
    "+44 20 7946 0958",
    "(415) 555-0132",
    "DE89 3704 0044 0532 0130 00",
    "192.0.2.7:8080",
    "2001:db8::1",
    "db.internal:5432",
    "v2.14.0-rc.1",
  ])("keeps %s to the letter, in any script and punctuation", (identifier) => {
    for (const text of ["See %.", "(%), then", '"%"?', "请查看%的状态。", "ช่วยดู%ให้หน่อย"]) {
      expect(typed(text.replace("%", identifier))).toEqual([identifier]);
    }
  });

  it("leaves ordinary words alone", () => {
    expect(typed("Well-known and/or NEW, e.g. the 3rd time at 5pm in 2024: 12 items, 3.5 kg. It's OK...")).toEqual([]);
  });

  it("takes nothing from megabytes of data", () => {
    expect(typed(`${"QUJD9x+/".repeat(200_000)} ${"7".repeat(1_000_000)} INV-1`)).toEqual(["INV-1"]);
  });
});

describe("credentials", () => {
  const secret = "Zx81Qw77Lm20Pa55Rt39Kd64";
  it.each([
    `sk-ant-${secret}`,
    `ghp_${secret}`,
    `Authorization: Bearer ${secret}`,
    `eyJhbGciOiJIUzI1NiJ9.${secret}.${secret}`,
    `-----BEGIN RSA PRIVATE KEY-----\n${secret}\n-----END RSA PRIVATE KEY-----`,
    `my password for the router is ${secret}`,
    `{"client_secret": "two ${secret}"}`,
    `export SERVICE_KEY=${secret}`,
    `--token ${secret}`,
    `curl -u ana:${secret}`,
    `我的密码是${secret}`,
    `รหัสผ่าน${secret}`,
  ])("keeps out %s", (text) => {
    const found = typed(`${text} for INV-7`);
    expect(found.join()).not.toContain(secret);
    expect(found).toContain("INV-7");
  });

  it("keeps the harmless part of a URL", () => {
    expect(typed(`https://ana:${secret}@example.com/a?token=${secret}&page=2&sig=${secret}`)).toEqual([
      "https://example.com/a?page=2",
    ]);
  });
});

describe("the ledger", () => {
  it("lists the files that calls read and changed, but not those of failed calls", () => {
    const ledger = updateLedger(emptyLedger(), [
      call("read", { path: "a.ts" }),
      call("Read", { file_path: "b.ts" }),
      call("edit", { path: "a.ts" }),
      call("str_replace_editor", { command: "view", path: "c.ts" }),
      call("apply_patch", { input: "*** Update File: d.ts\n+x" }),
      call("write", { path: "e.ts" }),
      { role: "toolResult", toolCallId: "write", isError: true, content: [] },
    ]);
    expect(ledger).toMatchObject({ readFiles: ["b.ts", "c.ts"], modifiedFiles: ["a.ts", "d.ts"] });
  });

  it("keeps the first and the latest identifiers past its bound", () => {
    const all = codes("INV", 900);
    const ledger = all.reduce((previous, code) => updateLedger(previous, [user(code)]), emptyLedger());
    expect(ledger.fromUser).toEqual([...all.slice(0, 250), ...all.slice(-250)]);
  });

  it("does not let a pasted log push out what was typed", () => {
    const before = updateLedger(emptyLedger(), codes("INV", 400).map(user));
    const after = updateLedger(before, [user(codes("LOG", 5000).join("\n"))]);
    expect(after.fromUser).toHaveLength(500);
    expect(after.fromUser.slice(0, 400)).toEqual(before.fromUser);
  });

  it.each([60, 300, 8000])("lost-identifier: renders within %i tokens, users' identifiers first", (maxTokens) => {
    const ledger = { ...emptyLedger(), fromUser: codes("INV", 500), other: codes("JOB", 80) };
    const text = renderLedger(ledger, maxTokens, countTokens);
    expect(countTokens(text)).toBeLessThanOrEqual(maxTokens);
    expect(text).toMatch(/INV-1000.*INV-1499/);
    expect(text.includes("JOB-")).toBe(maxTokens === 8000);
  });

  it("renders nothing when it is empty", () => {
    expect(renderLedger(emptyLedger(), 100, countTokens)).toBe("");
  });
});
