/**
 * Use this in place of `AbortSignal.timeout`. On Node 20 that one is held only weakly by its timer and by
 * `AbortSignal.any`, so a garbage collection can take it before it fires.
 */
export function timeoutSignal(ms: number): AbortSignal {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(new DOMException(`No answer in ${ms / 1000} s.`, 'TimeoutError')), ms).unref();
  return timeout.signal;
}
