export interface TemporalSettings {
  address: string;
  namespace: string;
  /** Turns TLS on, as Temporal Cloud needs. */
  apiKey?: string;
}

/** Reads the variables that Temporal's own CLI reads. */
export function temporalSettings(env: NodeJS.ProcessEnv = process.env): TemporalSettings {
  return {
    address: env.TEMPORAL_ADDRESS || '127.0.0.1:7233',
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    apiKey: env.TEMPORAL_API_KEY || undefined,
  };
}
