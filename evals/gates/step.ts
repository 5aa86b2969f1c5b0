import { z } from 'zod';

/** The steps of a rollout, in order. Each ends in a gate. */
export const Step = z.enum(['suite', 'shadow', 'canary', 'switch']);
export type Step = z.infer<typeof Step>;
