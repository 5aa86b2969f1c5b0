import { type ModelCall, onCall } from './calls.ts';

export interface Tracing {
  record(this: void, call: ModelCall): void;
  /** Sends the spans that are still waiting. */
  stop(): Promise<void>;
}

/** Returns undefined, and loads no library, unless OpenTelemetry's environment variables name an endpoint for spans. */
export async function startTracing(): Promise<Tracing | undefined> {
  const { env } = process;
  const wanted = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (!wanted || env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env.OTEL_TRACES_EXPORTER === 'none')
    return undefined;
  return (await import('./spans.ts')).exportSpans();
}

/** Traces the calls that this process makes to models, until the function that it returns is called. */
export async function traceCalls(): Promise<() => Promise<void>> {
  const tracing = await startTracing();
  const stopListening = tracing && onCall(tracing.record);
  return async () => {
    stopListening?.();
    await tracing?.stop();
  };
}
