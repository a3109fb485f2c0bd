import type { Route } from "threadkeep";
import { callIn, chatOf, type Orders, type Report, tag } from "./protocol.js";

export type Post = Orders["posts"][number];
/** Gives a whole number from 0 up to, but not including, `limit`. */
export type Roll = (limit: number) => number;

const BACKLOG = 6;
const direct = (peer: string): Route => ({ channel: "stand-in", peer });
export const HEARTBEAT_CHATS = [direct("watched")];
export const isCommand = ({ text }: Post) => text.startsWith("/");

/** The people and the messaging service of one folder, which outlive each gateway. */
export class Traffic {
  readonly posts: Post[] = [];
  readonly reports: Report[] = [];

  constructor(private readonly roll: Roll) {}

  of<Type extends Report["type"]>(type: Type) {
    return this.reports.filter((report): report is Report & { type: Type } => report.type === type);
  }

  unacknowledged(): Post[] {
    const acknowledged = new Set(this.of("acknowledged").map(({ name }) => name));
    return this.posts.filter(({ id }) => !acknowledged.has(id));
  }

  /** The questions that no sent answer has seen. An answer to a heartbeat does not count. */
  unanswered(): Post[] {
    const sent = new Set(this.of("sent").map(({ text }) => callIn(text)));
    const seen = new Set(
      this.of("asking").flatMap(({ name, saw, isHeartbeat }) => (sent.has(name) && !isHeartbeat ? saw : [])),
    );
    return this.posts.filter((post) => post.isForBot && !isCommand(post) && !seen.has(post.id));
  }

  /** Adds new messages, and gives all that the channel has to deliver. */
  topUp(): Post[] {
    while (this.unacknowledged().length < BACKLOG) this.write();
    return this.unacknowledged();
  }

  private write() {
    const { roll, posts } = this;
    const number = posts.length;
    const speaker = `member-${roll(3)}`;
    const routes = [
      direct("plain"),
      direct("watched"),
      direct("commands"),
      { channel: "stand-in", group: "group", peer: speaker, peerName: speaker.toUpperCase() },
      // Someone who writes one burst. No later message rescues such a chat: only picking up what waits does.
      direct(`passer-${number}`),
    ];
    const previous = posts.at(-1)?.route;
    const route = previous && roll(3) === 0 ? previous : routes[roll(routes.length)];
    const chat = chatOf(route);
    const isForBot = !route.group || roll(2) === 0;
    const id = `message-${number}`;
    let text = `${id} ${tag(chat)}${isForBot && roll(2) === 0 ? ` job-${number}` : ""}`;
    if (chat === "commands") {
      // A reset ends the questions before it, answered or not, so this person waits for the answers first.
      const isSettled = !this.unanswered().some((post) => chatOf(post.route) === chat);
      if (isSettled && roll(2) === 0) text = "/new";
      else if (roll(4) === 0) text = "/status";
    }
    posts.push({ id, route, text, isForBot, pauseMs: roll(25) });
  }
}
