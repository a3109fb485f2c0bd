import { join } from "node:path";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

export const DESKTOP = { width: 1200, height: 800 };
export const PHONE = { width: 375, height: 740 };

export function launch(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM;
  if (!executablePath) throw new Error("Set CHROMIUM to the path of Chromium or Chrome.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** One signed-in user's tab. It finds things by role and name, as a screen reader does. */
export class Visitor {
  readonly page: Page;
  readonly errors: string[] = [];

  constructor(page: Page) {
    this.page = page;
    page.on("pageerror", (error) => this.errors.push(String(error)));
    page.on("console", (line) => line.type() === "error" && this.errors.push(`${line.text()} ${line.location().url}`));
  }

  async signIn(url: string, name: string): Promise<void> {
    await this.page.goto(url);
    await this.page.getByLabel("User name").fill(name);
    await this.button("Sign in").click();
    await this.page.waitForURL("**/chat/*");
    await this.idle();
  }

  get chatId(): string {
    return this.page.url().split("/").at(-1) ?? "";
  }

  get messages(): Locator {
    return this.page.getByRole("article");
  }

  get box(): Locator {
    return this.page.getByRole("textbox", { name: "Message", exact: true });
  }

  get chats(): Locator {
    return this.page.getByRole("navigation").getByRole("link");
  }

  button(name: string, within: Locator | Page = this.page): Locator {
    return within.getByRole("button", { name, exact: true });
  }

  texts(): Promise<string[]> {
    return this.messages.locator(".parts").allInnerTexts();
  }

  idle(): Promise<void> {
    return this.page.locator('[role="log"][aria-busy="false"]').waitFor();
  }

  /** Does something that starts a turn, and waits until the page shows all of its outcome. */
  async turn(act: () => Promise<void>): Promise<void> {
    await Promise.all([this.page.waitForResponse("**/api/chat"), act()]);
    await this.idle();
  }

  async say(text: string): Promise<void> {
    await this.box.fill(text);
    await this.turn(() => this.box.press("Enter"));
  }

  async newChat(): Promise<void> {
    const before = this.chatId;
    await this.page.getByRole("link", { name: "New chat" }).click();
    await this.page.waitForURL((url) => url.pathname.startsWith("/chat/") && !url.pathname.endsWith(before));
    await this.page.getByRole("heading", { name: "What is on your mind?" }).waitFor();
  }

  async reload(): Promise<void> {
    await this.page.reload();
    await this.idle();
  }

  /** The number beside a name in the meter. */
  async figure(name: string): Promise<number> {
    const text = await this.page.locator(`dt:text-is("${name}") + dd`).textContent();
    return Number.parseInt(text?.replaceAll(",", "") ?? "", 10);
  }

  async shoot(name: string): Promise<void> {
    await this.page.screenshot({ path: join(process.env.SCREENSHOTS ?? ".next/screenshots", `${name}.png`) });
  }
}
