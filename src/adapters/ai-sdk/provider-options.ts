import type { ProviderOptions } from "./sdk-types.js";

export interface WithOptions {
  providerOptions?: ProviderOptions;
}

export function withOptions<Holder extends WithOptions>(
  holder: Holder,
  provider: string,
  fields: ProviderOptions[string],
): Holder {
  const { providerOptions } = holder;
  return {
    ...holder,
    providerOptions: { ...providerOptions, [provider]: { ...providerOptions?.[provider], ...fields } },
  };
}

/** Takes the named options out, under whichever provider. */
export function withoutOptions<Holder extends object>(holder: Holder, names: readonly string[]): Holder {
  const { providerOptions, ...rest } = holder as WithOptions;
  if (!providerOptions || !names.some((name) => optionIn(holder, name) !== undefined)) return holder;
  const kept = Object.entries(providerOptions)
    .map(([provider, fields]) => [provider, Object.entries(fields).filter(([name]) => !names.includes(name))] as const)
    .filter(([, fields]) => fields.length > 0)
    .map(([provider, fields]) => [provider, Object.fromEntries(fields)]);
  return { ...rest, ...(kept.length > 0 && { providerOptions: Object.fromEntries(kept) }) } as Holder;
}

/** The value of an option, under whichever provider. */
export function optionIn(holder: object, name: string): unknown {
  const { providerOptions } = holder as WithOptions;
  return providerOptions && Object.values(providerOptions).find((fields) => fields?.[name] !== undefined)?.[name];
}
