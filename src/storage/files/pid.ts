export const isPid = (value: unknown): value is number => Number.isInteger(value) && (value as number) > 0;
