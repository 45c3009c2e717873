/** Returns a function that starts the work, and drops its errors. Calls during a run add up to one more run. */
export function coalesced(work: () => Promise<void>): () => void {
  let isRunning = false;
  let isDue = false;
  const start = () => {
    isDue = isRunning;
    if (isRunning) return;
    isRunning = true;
    work()
      .catch(() => {})
      .finally(() => {
        isRunning = false;
        if (isDue) start();
      });
  };
  return start;
}
