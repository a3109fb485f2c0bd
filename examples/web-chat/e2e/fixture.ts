import assert from "node:assert/strict";
import { after, afterEach } from "node:test";
import type { BrowserContextOptions } from "playwright-core";
import { type App, startApp } from "./app.ts";
import { DESKTOP, launch, Visitor } from "./visitor.ts";

interface Fixture {
  app: App;
  /** A new browser profile, signed in under this name if there is one. */
  visit(name?: string, options?: BrowserContextOptions): Promise<Visitor>;
}

/** The app and a browser for one test file. An error in a page's console or the server's log fails its test. */
export async function fixture(settings?: Record<string, string>): Promise<Fixture> {
  const browser = await launch();
  const app = await startApp(settings);
  const visitors: Visitor[] = [];

  afterEach(async () => {
    const done = visitors.splice(0);
    const errors = [...done.flatMap((visitor) => visitor.errors), ...app.errors.splice(0)];
    await Promise.all(done.map((visitor) => visitor.page.context().close()));
    assert.deepEqual(errors, []);
  });
  after(() => Promise.all([browser.close(), app.stop()]));

  async function visit(name?: string, options?: BrowserContextOptions): Promise<Visitor> {
    const context = await browser.newContext({ viewport: DESKTOP, baseURL: app.url, ...options });
    context.setDefaultTimeout(60_000);
    const visitor = new Visitor(await context.newPage());
    visitors.push(visitor);
    if (name) await visitor.signIn("/", name);
    return visitor;
  }
  return { app, visit };
}
