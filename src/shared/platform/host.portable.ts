import type * as node from "./host.js";

export const environment: typeof node.environment = () => ({});

export const workingFolder: typeof node.workingFolder = () => "/";

export const processId: typeof node.processId = () => 1;

export const warn: typeof node.warn = (message) => console.warn(`ThreadkeepWarning: ${message}`);

export const allowManyListeners: typeof node.allowManyListeners = () => {};

export const atExit: typeof node.atExit = () => () => {};
