import type * as node from "./event-loop.js";

export const onNextLoop: typeof node.onNextLoop = (callback) => void setTimeout(callback, 0);

export const yieldToLoop: typeof node.yieldToLoop = () => new Promise((resolve) => onNextLoop(resolve));
