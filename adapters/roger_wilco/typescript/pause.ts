/**
 * After Esc, the agent stays stopped. Mail that was waiting then waits for the next prompt. Later mail wakes it
 * again, but not while the Esc is recent, so that a session that its user walked away from is not deaf for good.
 */

const DEFAULT_SECONDS = 60;

/** Plain data, since it outlives a reload of this code. */
export interface Pause {
  until: number;
  mailSince: boolean;
}

export function pauseFromNow(): Pause {
  const seconds = Number(process.env.ROGER_WILCO_ESC_SECONDS || Number.NaN);
  return { until: Date.now() + 1000 * (seconds >= 0 ? seconds : DEFAULT_SECONDS), mailSince: false };
}
