import { z } from 'zod';

/** A suite's additions to what is redacted. */
export const RedactionRules = z.strictObject({});
export type RedactionRules = z.infer<typeof RedactionRules>;
