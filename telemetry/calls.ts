import { AsyncLocalStorage } from 'node:async_hooks';

/** What a call was made for. It holds only names and ids. */
export interface CallContext {
  suite?: string;
  rollout?: string;
  step?: string;
  /** The model under test. For a judge's call, this is the model being graded. */
  assistant?: string;
  judge?: string;
  rubricVersion?: string;
}

/** One request to a provider. It holds no text of the request or the reply. */
export interface ModelCall extends CallContext {
  release?: string;
  model: string;
  arm?: string;
  baseUrl?: string;
  endedAt: number;
  ms: number;
  answeredBy?: string;
  usage?: { input: number; output: number };
  /** The kind of failure, and never its message. */
  error?: string;
}

// Metrics and spans listen here, so that the code which calls models loads neither library.
const listeners = new Set<(call: ModelCall) => void>();
const contextStorage = new AsyncLocalStorage<CallContext>();

/** Returns a function that stops listening. */
export function onCall(listener: (call: ModelCall) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function reportCall(call: ModelCall): void {
  for (const listener of listeners) listener({ ...contextStorage.getStore(), ...call });
}

/**
 * Adds context to the calls that `work` makes. With no listener it skips AsyncLocalStorage, which slows every promise
 * in the process.
 */
export function withCallContext<T>(context: CallContext, work: () => T): T {
  return listeners.size > 0 ? contextStorage.run({ ...contextStorage.getStore(), ...context }, work) : work();
}
