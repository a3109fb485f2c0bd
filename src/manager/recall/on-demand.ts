// All that is loaded on demand goes through here. With one entry it is built as one file, which a new process loads sooner.
export { recallForTurn } from "./auto.js";
export { readPictures } from "./auto-picture.js";
export { trimIndex } from "./index-trim.js";
export { indexOf } from "./key-index.js";
export { recall, search } from "./look-up.js";
export { readNotes } from "./notes.js";
