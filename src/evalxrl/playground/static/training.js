// Paces a run: asks for the next frame when the last one has been shown, and only while it is seen.

import { sleep } from "./dom.js";
import { openRun } from "./server.js";

/** Rounds to a frame, and milliseconds between frames. Most is learnt early, so `fast` gathers pace. */
export const SPEEDS = {
  moves: { stride: () => 1, beat: 380 },
  slow: { stride: () => 2, beat: 220 },
  fast: { stride: (round) => 2 + Math.floor(round / 30), beat: 110 },
  instant: { stride: () => Infinity, beat: 0 },
};

export class Training {
  round = 0;
  playing = false;

  /** `view` has `speed`, `isSeen`, `opened(opening)`, `advanced(frame)` and `failed(error)`. */
  constructor(scene, rounds, view) {
    Object.assign(this, { rounds, view, run: openRun(scene) });
    this.last = this.deliver(this.run.opening, (opening) => view.opened(opening));
  }

  get isOver() {
    return this.round === this.rounds;
  }

  async deliver(promised, show) {
    const answer = await promised;
    if (this.closed) return;
    if (!answer.error) return show(answer);
    this.close();
    this.view.failed(answer.error);
  }

  /** Requests wait their turn, so a quick hand on Step loses none. */
  advance(rounds) {
    this.last = this.last.then(() => {
      if (this.closed) return;
      return this.deliver(this.run.advance(Math.min(rounds, this.rounds - this.round)), (frame) => {
        this.round = frame.round;
        if (this.isOver) this.close();
        this.view.advanced(frame);
      });
    });
    return this.last;
  }

  async play() {
    this.playing = true;
    if (this.looping) return;
    for (this.looping = true; this.playing;) {
      const { stride, beat } = SPEEDS[this.view.speed];
      const watched = !beat || (this.view.isSeen && !document.hidden);
      await Promise.all([sleep(beat), watched && this.advance(stride(this.round))]);
    }
    this.looping = false;
  }

  pause() {
    this.playing = false;
  }

  close() {
    this.closed = true;
    this.pause();
    this.run.close();
  }
}
