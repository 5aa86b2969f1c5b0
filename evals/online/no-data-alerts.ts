import { pluralize } from '../../util/wording.ts';
import { groupBy } from '../gates/gate.ts';
import type { AlertCondition, AlertInputs } from './alerts.ts';
import { type DayRun, type OnlineDay, rowsInWindow } from './daily-scores.ts';

/** A dashboard that has gone quiet looks just like one with no failures. */
export function noDataConditions({ config, days, runs }: AlertInputs): AlertCondition[] {
  // A day that is still going on can show that traffic is back, and not that it has stopped.
  const run = runs.findLast(({ complete, conversations }) => complete || conversations > 0);
  if (!run) return [];
  const { day, conversations, unscoredBecause } = run;
  const traffic = trafficCondition(run, runs);
  if (conversations === 0) return [traffic];

  const why =
    unscoredBecause[0] ?? (config.judge ? 'None was in a category that has a rubric.' : 'The suite has no judge.');
  const verdicts = (rows: OnlineDay[], category?: string): AlertCondition => {
    const judged = rows.reduce((sum, row) => sum + row.judged, 0);
    const unscored = rows.reduce((sum, row) => sum + row.unscored, 0);
    const holds = category ? unscored > judged : judged === 0;
    const where = category ? ` in ${category}` : `, from ${pluralize(conversations, 'conversation')}`;
    const text = `${pluralize(judged, 'verdict')} on ${day}${where}, with ${unscored} unscored.${holds ? ` ${why}` : ''}`;
    return { kind: 'no_verdicts', category, day, holds, text, evidence: { conversations, judged, unscored } };
  };
  const own = rowsInWindow(days, day, 1);
  const overall = verdicts(own);
  const categories = [...groupBy(own, ({ category }) => category)].map(([category, rows]) => verdicts(rows, category));
  return [traffic, overall, ...(overall.holds ? [] : categories)];
}

function trafficCondition({ day, conversations, errors }: DayRun, runs: DayRun[]): AlertCondition {
  const last = runs.findLast((run) => run.conversations > 0);
  const failed = errors > 0 ? `, and ${errors} ended in an error` : '';
  const advice = last
    ? `The last were on ${last.day}. Check that the app's traffic still comes in.`
    : 'Nothing can be scored until an app sends its traffic, through the gateway, OTLP or "changeover traffic import".';
  const text =
    conversations > 0
      ? `${pluralize(conversations, 'conversation')} came in on ${day}.`
      : `No conversation was answered on ${day}${failed}. ${advice}`;
  return { kind: 'no_traffic', day, holds: conversations === 0, text, evidence: { conversations, errors } };
}
