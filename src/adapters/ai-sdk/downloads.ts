import { createDefaultDownloadFunction } from "./sdk-internals.js";
import type { Settings } from "./sdk-types.js";

type Download = NonNullable<Settings["experimental_download"]>;

/**
 * The SDK fetches each URL that the provider does not, at every call, and gives up the call if one fails. This notes the
 * URL in `gone` instead, or a link that has expired would end the conversation. The next call tries it again.
 */
export function sparingDownload(
  own: Download | undefined,
  signal: AbortSignal | undefined,
  gone: Set<string>,
): Download {
  const download = own ?? createDefaultDownloadFunction(undefined, signal);
  return (files) =>
    Promise.all(
      files.map(async (file) => {
        try {
          return (await download([file]))[0] ?? null;
        } catch {
          signal?.throwIfAborted();
          gone.add(file.url.href);
          return null;
        }
      }),
    );
}
