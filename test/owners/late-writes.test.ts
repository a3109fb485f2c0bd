import type { Target } from "threadkeep";
import { testClock } from "threadkeep/testing";
import { describe, expect, test } from "vitest";
import { stores } from "../turns/stores.js";
import { coded, say, texts, user } from "../turns/support.js";

const targets: Target[] = ["zebrafish", { channel: "telegram", peer: "zebrafish" }];

describe.each(stores())("on %s", (_, pair) => {
  test.each(["erase", "delete"] as const)("after %s, no manager's late update makes a row", async (how) => {
    const clock = testClock();
    const { here, there, storage } = await pair({ now: clock.now });
    for (const target of targets) {
      await here.turn(target, "hello", say("hi"));
      await here[how](target);
      await expect(there.open(target).update({ label: "late" })).rejects.toMatchObject(coded("SESSION_LOST"));
      await expect(there.open(target).notify("late")).rejects.toMatchObject(coded("SESSION_LOST"));
    }
    expect(await storage.listRows()).toEqual([]);

    const marks = async () => (await storage.listLogs()).filter(({ name }) => name.endsWith(".mark"));
    await there.cleanup();
    expect(await marks()).toHaveLength(2);
    expect(JSON.stringify(await marks())).not.toContain("zebrafish");
    clock.advance(600_000);
    expect(await there.open("zebrafish").update({ label: "new" })).toMatchObject({ label: "new" });
    await there.cleanup();
    expect(await marks()).toEqual([]);
  });

  test("a session that another manager opened before an erasure, and never used, cannot append", async () => {
    const clock = testClock();
    const { here, there, storage } = await pair({ now: clock.now });
    await here.turn("c", "hello", say("hi"));
    const early = there.open("c");
    clock.advance(1);
    await here.erase("c");
    await expect(early.append(user("late"))).rejects.toMatchObject(coded("SESSION_LOST"));
    expect(await storage.listRows()).toEqual([]);
    await there.open("c").append(user("anew"));
    expect(await texts(here.open("c"))).toEqual(["anew"]);
  });
});
