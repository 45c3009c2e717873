/** Returns a function that starts the work. Calls that come while it runs add up to one more run, and errors are dropped. */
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
