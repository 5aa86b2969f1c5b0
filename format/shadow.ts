import type { ShadowGate } from '../evals/gates/shadow.ts';
import type { ShadowFigures } from '../evals/shadow/figures.ts';
import { describeSkips } from '../evals/shadow/skips.ts';
import { pluralize } from '../util/wording.ts';

// What a shadow's verdict does and does not rest on, in words. The dashboard loads it too.

/** Version 0.1.0 stored only some of these. */
type Measured = Partial<
  Pick<ShadowGate, 'skipped' | 'control' | 'sideCalls'> & Pick<ShadowFigures, 'skippedTurns' | 'stoppedTurns'>
>;

export interface CoverageSection {
  title: string;
  lines: string[];
}

export function shadowCoverageSections(gate: Measured): CoverageSection[] {
  const { skipped = {}, skippedTurns = {}, stoppedTurns = {}, control = {}, sideCalls } = gate;
  const sides = sideCalls && [
    `The candidate's were worse in ${pluralize(sideCalls.losses, 'conversation')}, tied in ${sideCalls.ties} and better in ${sideCalls.wins}.`,
  ];
  return [
    { title: 'Conversations that could not be compared', lines: describeSkips(skipped) },
    { title: 'Turns that could not be compared', lines: describeSkips(skippedTurns, [skipped]) },
    {
      title: 'Turns compared at the step where they left the recording',
      lines: describeSkips(stoppedTurns, [skipped, skippedTurns]),
    },
    { title: 'Side calls, such as titles, which are counted apart', lines: sides ?? [] },
    { title: 'Control replay, to rule out a fault of the replay itself', lines: controlLines(control) },
  ].filter(({ lines }) => lines.length > 0);
}

/** A category that had to be compared with the baseline's replay has a note of its own. */
function controlLines(control: ShadowGate['control']): string[] {
  const states = Object.entries(control);
  const sum = (of: 'wins' | 'ties' | 'losses'): number => states.reduce((all, [, state]) => all + state[of], 0);
  const [wins, ties, losses] = [sum('wins'), sum('ties'), sum('losses')];
  const compared = wins + ties + losses;
  const unfinished = states.flatMap(([name, { complete }]) => (complete ? [] : name));
  return [
    compared > 0 &&
      `The baseline was replayed in ${pluralize(compared, 'conversation')}. Against its own recording it lost ${losses}, tied ${ties} and won ${wins}.`,
    unfinished.length > 0 && `It is not complete in ${unfinished.join(', ')}.`,
  ].flatMap((line) => line || []);
}
