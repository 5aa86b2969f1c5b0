import { caseMessages } from '../../project/schema/case.ts';
import type { LabelledAnswer } from '../../project/schema/labels.ts';
import { rubricFor, type Suite } from '../../project/schema/suite.ts';
import type { ModelCaller } from '../../providers/calls/model-caller.ts';
import type { Unscored } from '../../providers/calls/unscored.ts';
import { DAY_MS } from '../../util/days.ts';
import { contentHash } from '../../util/hash.ts';
import { keyForReading, type Ledger, throughLedger } from '../suite/ledger.ts';
import { type Grade, gradeWithRubric } from './judge.ts';

const MONTH_MS = 30 * DAY_MS;

/**
 * Grades the calibration set. A grade is reused for a month, unless the judge, the rubric or the labelled answer
 * changes.
 */
export class Calibrator {
  /** When the current month of stored grades began. */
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
    // The ledger never overwrites a value, so each month stores its start under a new key.
    for (let month = 0; ; month++) {
      const key = `month.${month}`;
      const since = (await ledger.get<number>(judge.release.id, key)) ?? (await ledger.put(judge.release.id, key, now));
      if (now - since < MONTH_MS) return new Calibrator(suite, judge, ledger, since);
    }
  }

  /** With `skipWith`, the judge is not called, and a row that is not in the ledger gets that unscored result. */
  grade(row: LabelledAnswer, skipWith?: Unscored): Promise<Grade | Unscored> {
    const { id, input, context, answer, reference } = row;
    const rubric = rubricFor(this.#suite, row.category);
    const key = keyForReading(contentHash([this.since, rubric?.text, id, input, context, answer, reference]));
    return throughLedger<Grade>(this.#ledger, this.#judge.release.id, key, () => {
      if (!rubric) return { unscored: `${row.category} has no rubric.` };
      return (
        skipWith ??
        gradeWithRubric(this.#judge, rubric, {
          history: caseMessages(row),
          answer: typeof answer === 'string' ? [{ role: 'assistant', content: answer }] : answer,
          reference,
        })
      );
    });
  }
}
