import type { ModelCaller } from '../models/caller.ts';
import { contentHash } from '../models/hash.ts';
import type { Unscored } from '../models/service.ts';
import { caseMessages } from './case.ts';
import { type Grade, gradeWithRubric } from './judge/judge.ts';
import type { LabelledAnswer } from './labels.ts';
import { type Ledger, throughLedger } from './ledger.ts';
import { rubricFor, type Suite } from './suite.ts';

const MONTH_MS = 30 * 86_400_000;

/** Grades the calibration set. A grade stands for a month, while the judge, its rubric's text and its row are unchanged. */
export class Calibrator {
  /** When the month began. */
  readonly since: number;
  readonly #suite: Suite;
  readonly #judge: ModelCaller;
  readonly #ledger: Ledger;

  private constructor(suite: Suite, judge: ModelCaller, ledger: Ledger, since: number) {
    this.#suite = suite;
    this.#judge = judge;
    this.#ledger = ledger;
    this.since = since;
  }

  static async open(suite: Suite, judge: ModelCaller, ledger: Ledger, now: number): Promise<Calibrator> {
    // The ledger keeps the first value of a key, so each month has a key of its own.
    for (let month = 0; ; month++) {
      const key = `month.${month}`;
      const since = (await ledger.get<number>(judge.release.id, key)) ?? (await ledger.put(judge.release.id, key, now));
      if (now - since < MONTH_MS) return new Calibrator(suite, judge, ledger, since);
    }
  }

  /** With `instead`, nothing is called, and a row that is not in the ledger is unscored. */
  grade(row: LabelledAnswer, instead?: Unscored): Promise<Grade | Unscored> {
    const { id, input, context, answer, reference } = row;
    const rubric = rubricFor(this.#suite, row.category);
    const key = contentHash([this.since, rubric?.text, id, input, context, answer, reference]);
    return throughLedger<Grade>(this.#ledger, this.#judge.release.id, key, () => {
      if (!rubric) return { unscored: `${row.category} has no rubric.` };
      return (
        instead ??
        gradeWithRubric(this.#judge, rubric, {
          history: caseMessages(row),
          answer: typeof answer === 'string' ? [{ role: 'assistant', content: answer }] : answer,
          reference,
        })
      );
    });
  }
}
