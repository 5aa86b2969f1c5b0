import type { Proportion } from '../statistics/intervals.ts';
import { wilsonInterval, Z } from '../statistics/intervals.ts';
import type { Objection } from './gate.ts';

/** A gate that could not judge more than this of what was served has seen too little to pass by itself. */
const MOST_UNSEEN = 1 / 5;

/** Counts the conversations that were seen as passes. */
export function isMostlyUnseen({ passed, runs }: Proportion): boolean {
  return runs - passed > MOST_UNSEEN * runs;
}

/** The same for a sample so small that it could be over by chance. */
export function isSurelyUnseen(seen: Proportion): boolean {
  return seen.runs > 0 && 1 - wilsonInterval(seen, Z.oneSided95)[1] > MOST_UNSEEN;
}

/** Its size is the share, so that accepting a quarter does not accept a half. */
export function unseenObjection({ passed, runs }: Proportion, message: string): Objection {
  return { topic: 'unseen', size: 1 - passed / runs, verdict: 'inconclusive', cause: 'unseen', message };
}
