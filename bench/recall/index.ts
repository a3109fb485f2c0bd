import { printRecallBill } from "./bill.js";
import { printRecallQuality } from "./quality.js";
import { printRecallSpeed } from "./speed.js";

const parts = process.argv.slice(2);
const wants = (part: string): boolean => parts.length === 0 || parts.includes(part);

if (wants("quality")) await printRecallQuality();
if (wants("bill")) await printRecallBill();
if (wants("speed")) await printRecallSpeed();
