export { basename, dirname, join, resolve, sep } from "node:path";
