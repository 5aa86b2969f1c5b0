import { z } from 'zod';

// What every gate returns. It is stored as evidence and served by the API, so its keys must not change.

export const Verdict = z.enum(['pass', 'fail', 'inconclusive']);
export type Verdict = z.infer<typeof Verdict>;

/**
 * - `worse`: the candidate measured worse than the rules allow.
 * - `thin`: there is too little evidence to decide.
 * - `broken`: the measurement is incomplete or meaningless, for example because runs are unscored.
 * - `unseen`: too much of what was served could not be judged. An approver may accept that.
 */
export const FindingCause = z.enum(['worse', 'thin', 'broken', 'unseen']);
export type FindingCause = z.infer<typeof FindingCause>;

/** One reason why a gate did not pass. */
export const Finding = z.object({
  /** Absent when the finding is about the whole step. */
  category: z.string().optional(),
  /** Names the check that raised it, so that findings about the whole step can be told apart. */
  topic: z.string().optional(),
  /**
   * How large the problem is, so that an override of a small one does not cover a large one later. An infinite size is
   * null once it has been stored as JSON.
   */
  size: z.number().nullish(),
  mustPass: z.boolean(),
  verdict: Verdict.exclude(['pass']),
  cause: FindingCause,
  /** Set when neither a retry nor more traffic can lift it, even though its cause usually allows that. */
  permanent: z.boolean().optional(),
  message: z.string(),
});
export type Finding = z.infer<typeof Finding>;

/** How many of a gate's observations used one changed part of the release: its model, its tools or a prompt. */
export const Reach = z.object({
  part: z.string(),
  used: z.number(),
  /** Observations in which the app sent its own prompt or tools instead. Other unused ones had another suite prompt. */
  bypassed: z.number(),
  of: z.number(),
});
export type Reach = z.infer<typeof Reach>;

/** `runs` includes the unscored runs. */
export const RunCounts = z.object({ passed: z.number(), runs: z.number(), unscored: z.number() });
export type RunCounts = z.infer<typeof RunCounts>;

/** The schema of an object with one such value for each arm. */
export function perArm<T extends z.ZodType>(value: T): z.ZodObject<{ baseline: T; candidate: T }> {
  return z.object({ baseline: value, candidate: value });
}

export const ArmCounts = perArm(RunCounts);
export type ArmCounts = z.infer<typeof ArmCounts>;

/** What every gate says of a category. Each gate adds its own measurements. */
export const CategoryVerdict = z.object({ verdict: Verdict, mustPass: z.boolean() });
export type CategoryVerdict = z.infer<typeof CategoryVerdict>;

export const Gate = z.object({
  verdict: Verdict,
  ship: z.boolean(),
  /** The categories that failed, sorted. */
  failures: z.array(z.string()),
  findings: z.array(Finding),
  categories: z.record(z.string(), CategoryVerdict),
  /** The most common reasons why work is unscored. */
  unscoredBecause: z.array(z.string()).optional(),
  /** One entry for each part of the release that changed. */
  reach: z.array(Reach).optional(),
  /** Caveats for the reader, which did not affect the verdict. */
  notes: z.array(z.string()).optional(),
});

/** `Category` is what the gate measured in each category. */
export interface Gate<Category = unknown> extends Omit<z.infer<typeof Gate>, 'categories'> {
  categories: Record<string, Category & CategoryVerdict>;
}

/** A verdict with no measurements: from a gate that could not run, or from a guardrail. */
export const BareGate = Gate.extend({ categories: z.strictObject({}) }).strict();
export type BareGate = z.infer<typeof BareGate>;
