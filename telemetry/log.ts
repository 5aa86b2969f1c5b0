import { destination, pino, stdTimeFunctions } from 'pino';

/** Writes one JSON object a line to stderr. Callers pass ids and counts, never a customer's text. */
export const log = pino(
  {
    level: process.env.CHANGEOVER_LOG || 'info',
    base: undefined,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
  },
  destination({ fd: 2, sync: true }),
);
