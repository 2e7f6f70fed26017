import type { WriteStream } from 'node:tty';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 120;

/** Lines at the bottom of a terminal that are redrawn in place, the first behind a spinner. */
export class LiveRegion {
  #content: (() => string) | undefined;
  #drawn = 0;
  #frame = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly stream: WriteStream) {}

  /** `content` is asked for once a frame, however often this is called. Quick work never shows at all. */
  show(content: () => string): void {
    this.#content = content;
    this.#timer ??= setInterval(() => this.#draw(), FRAME_MS).unref();
  }

  /** Makes way for other output; the next frame draws below it. */
  erase(): void {
    if (this.#drawn) this.stream.write(this.#erasure());
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = this.#content = undefined;
    this.erase();
  }

  #erasure(): string {
    // Line by line: tmux takes "erase below" from the top row for a clear, and saves each frame to its history.
    const codes = '\x1b[F\x1b[2K'.repeat(this.#drawn);
    this.#drawn = 0;
    return codes;
  }

  #draw(): void {
    const spinner = FRAMES.charAt(this.#frame++ % FRAMES.length);
    const all = `${spinner} ${this.#content?.() ?? ''}`.trimEnd().split('\n');
    const room = Math.max((this.stream.rows || 24) - 2, 1);
    const lines = all.length > room ? [...all.slice(0, room - 1), `… ${all.length - room + 1} more lines`] : all;
    // With auto-wrap off each line takes one row, so the count to erase is right at any width.
    this.stream.write(`${this.#erasure()}\x1b[?7l${lines.join('\n')}\x1b[?7h\n`);
    this.#drawn = lines.length;
  }
}
