import { DurableObject, waitUntil } from "cloudflare:workers";
import { memoryStorage } from "threadkeep";
import { sqliteStorage } from "threadkeep/sqlite";
import { converse, manager } from "./scenario.js";

const sessions = manager({ storage: memoryStorage(), waitUntil });

export class Chats extends DurableObject {
  sessions = manager({ storage: sqliteStorage(this.ctx.storage) });

  converse(chat) {
    return converse(this.sessions, chat);
  }
}

export default {
  async fetch(request, env) {
    const [, store, chat] = new URL(request.url).pathname.split("/");
    return Response.json(
      await (store === "sql" ? env.CHATS.getByName("all").converse(chat) : converse(sessions, chat)),
    );
  },
};
