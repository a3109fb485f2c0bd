import { inBothStores } from "./both-stores.js";

// CommonJS has no top-level await.
inBothStores().then((results) => console.log(JSON.stringify(results)));
