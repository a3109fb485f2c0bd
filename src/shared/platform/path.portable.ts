export { basename, dirname, join, resolve, sep } from "pathe";
