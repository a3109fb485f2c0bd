import type { SilenceOptions } from "../../index.js";
import { BlockFilter } from "../shared/block-filter.js";
import type { StreamPart } from "./sdk-types.js";

const ENDS_TEXT = ["tool-input-start", "tool-call", "finish"];

/** Takes the silent token out of the parts of one streamed answer. */
export class SilentParts {
  private filter: BlockFilter;
  /** The block that text was last added to. */
  private id: string | undefined;
  /** Its end and the edges of later blocks, which wait while held text may have to go in before them. */
  private ending: StreamPart[] = [];
  private hasShown = false;
  private isMuted = false;

  constructor(private readonly options: SilenceOptions | undefined) {
    this.filter = new BlockFilter(options);
  }

  /** The parts to pass on in place of this one. */
  push(part: StreamPart): StreamPart[] {
    if (part.type === "text-delta" && part.delta !== "") {
      const delta = this.isMuted ? "" : this.filter.push(part.delta, part.id);
      this.id = part.id;
      this.hasShown ||= delta !== "";
      return [...this.ending.splice(0), ...(delta !== "" || part.providerMetadata ? [{ ...part, delta }] : [])];
    }
    if ((part.type === "text-end" || part.type === "text-start") && (part.id === this.id || this.ending.length > 0)) {
      this.ending.push(part);
      return [];
    }
    return ENDS_TEXT.includes(part.type) ? [...this.end(), part] : [part];
  }

  /** What was held back and has turned out to be real text. */
  end(): StreamPart[] {
    const { id } = this;
    if (id === undefined) return [];
    const delta = this.filter.end();
    // A background answer that began with the token stays silent past a tool that the provider ran.
    this.isMuted ||= this.options?.background === true && !this.hasShown && this.filter.isSilent;
    this.hasShown ||= delta !== "";
    this.filter = new BlockFilter(this.options);
    this.id = undefined;
    return [...(delta === "" ? [] : [{ type: "text-delta", id, delta } as const]), ...this.ending.splice(0)];
  }
}
