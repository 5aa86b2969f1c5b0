import { z } from 'zod';
import { Calibration } from '../gates/calibration.ts';
import { RunCounts } from '../gates/result.ts';

// What the routines store about the judge and the live release. These records hold no text from any case.

export const CalibrationRecord = Calibration.omit({ disagreements: true }).extend({
  /** The `calibrationFingerprint` of the judge, rubrics and labels that were measured. */
  on: z.string(),
  judge: z.string(),
  rubricVersion: z.string().nullable(),
  /** How many labelled answers there were, and how many of them only one person had labelled. */
  answers: z.number(),
  labelledByOne: z.number(),
});
export type CalibrationRecord = z.infer<typeof CalibrationRecord>;

/** The live release's scores on the golden set. */
export const BaselineRecord = z.object({
  model: z.string(),
  versionId: z.string(),
  cases: z.number(),
  categories: z.record(z.string(), RunCounts),
  unscoredBecause: z.array(z.string()),
});
export type BaselineRecord = z.infer<typeof BaselineRecord>;

export const ScoreChange = z
  .object({
    /** Null for the whole set. */
    category: z.string().nullable(),
    cases: z.number(),
    /** The change in the pass rate, in points. */
    change: z.number(),
    /** How many cases had always passed and now fail, and how many had always failed and now pass. */
    broke: z.number(),
    mended: z.number(),
    /** Whether the change is too large to be chance. */
    moved: z.boolean(),
  })
  .meta({ id: 'ScoreChange' });
export type ScoreChange = z.infer<typeof ScoreChange>;

/** A fresh run of the live release, compared with its own stored runs. */
export const RecheckRecord = z.object({ model: z.string(), unscored: z.number(), movements: z.array(ScoreChange) });
export type RecheckRecord = z.infer<typeof RecheckRecord>;

export const WeeklyNoteRecord = z.object({ lines: z.array(z.string()) });
export type WeeklyNoteRecord = z.infer<typeof WeeklyNoteRecord>;
