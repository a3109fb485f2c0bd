import { inBothStores } from "../../both-stores.js";

export const POST = async () => Response.json(await inBothStores());
