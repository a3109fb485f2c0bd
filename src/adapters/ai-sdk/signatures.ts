import { parseJson } from "../../shared/json.js";
import { DETAILS } from "./reasoning.js";
import type { ProviderOptions } from "./sdk-types.js";

/** Where a signature belongs in a part's provider options. */
export type SignatureField = [provider: string, field: string];

export interface Metadata {
  providerOptions?: ProviderOptions;
  signatureAt?: SignatureField;
}

/** For each of a block's signature fields, the providers' names for it. The first that is there counts. */
const PROVIDER_FIELDS = {
  thinkingSignature: [
    "signature",
    "redactedData",
    "redactedContent",
    "reasoningEncryptedContent",
    "thoughtSignature",
    "itemId",
  ],
  textSignature: ["thoughtSignature", "itemId"],
  thoughtSignature: ["thoughtSignature"],
};

/** Moves a signature from provider options to the block's own field, where the provider rules can keep, drop or replace it. */
export function liftSignature(name: keyof typeof PROVIDER_FIELDS, options: ProviderOptions | undefined): Metadata {
  for (const field of PROVIDER_FIELDS[name]) {
    for (const [provider, { [field]: signature, ...rest }] of Object.entries(options ?? {})) {
      if (typeof signature !== "string") continue;
      return { [name]: signature, signatureAt: [provider, field], providerOptions: { ...options, [provider]: rest } };
    }
  }
  return { providerOptions: options };
}

/** The reverse. `usual` is the place for a signature that came from another adapter or from the provider rules. */
export function withSignature(
  block: object,
  signature: string | undefined,
  usual?: SignatureField,
): ProviderOptions | undefined {
  const { providerOptions, signatureAt = usual } = block as Metadata;
  if (signature === undefined || !signatureAt) return providerOptions;
  const [provider, field] = signatureAt;
  const value = field === DETAILS ? (parseJson(signature) as ProviderOptions[string][string]) : signature;
  return { ...providerOptions, [provider]: { ...providerOptions?.[provider], [field]: value } };
}

export function withoutItemIds(options: ProviderOptions | undefined): ProviderOptions | undefined {
  return (
    options && Object.fromEntries(Object.entries(options).map(([provider, { itemId: _, ...rest }]) => [provider, rest]))
  );
}
