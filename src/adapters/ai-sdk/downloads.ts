import { createDownload } from "ai";
import { inlined } from "./file-bytes.js";
import type { FilePart, Model, Settings } from "./sdk-types.js";

type Download = NonNullable<Settings["experimental_download"]>;
type Downloaded = Awaited<ReturnType<Download>>[number];
type SupportedUrls = Awaited<Model["supportedUrls"]>;

/** Gives a file with its bytes in place of a URL that the provider does not fetch. */
export type Fetcher = (file: FilePart) => Promise<FilePart>;

/**
 * The SDK gives up a call if one download fails. This notes the URL in `gone` instead, or a link that has expired would
 * end the conversation. The next call tries it again.
 */
export function sparingFetcher(
  supported: SupportedUrls,
  own: Download | undefined,
  abortSignal: AbortSignal | undefined,
  gone: Set<string>,
): Fetcher {
  async function download(url: URL, isUrlSupportedByModel: boolean): Promise<Downloaded> {
    const wanted = { url, isUrlSupportedByModel, abortSignal };
    try {
      if (own) return (await own([wanted]))[0] ?? null;
      return isUrlSupportedByModel ? null : await createDownload()(wanted);
    } catch {
      abortSignal?.throwIfAborted();
      gone.add(url.href);
      return null;
    }
  }
  return async (file) => {
    if (file.data.type !== "url") return file;
    const found = await download(file.data.url, isSupported(file.data.url, file.mediaType, supported));
    if (!found) return file;
    const mediaType = /\/[^*]/.test(file.mediaType) ? file.mediaType : (found.mediaType ?? file.mediaType);
    return inlined({ ...file, mediaType, data: { type: "data", data: found.data } });
  };
}

/** A model lists its URLs under a type, such as `image/png`, or under a wildcard. */
function isSupported({ href }: URL, mediaType: string, supported: SupportedUrls): boolean {
  const type = mediaType.toLowerCase();
  const keys = ["*", "*/*", `${type.split("/")[0]}/*`, type];
  return Object.entries(supported).some(
    ([key, patterns]) => keys.includes(key.toLowerCase()) && patterns.some((pattern) => href.search(pattern) >= 0),
  );
}
