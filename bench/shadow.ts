import type { Verdict } from '../evals/gates/result.ts';
import { shadowGate } from '../evals/gates/shadow.ts';
import type { SampleOutcome, Tally } from '../evals/gates/tally.ts';
import { controlStates } from '../evals/shadow/control.ts';
import type { Random } from '../examples/simulator/random.ts';
import { categories, config, TRAFFIC } from './shop.ts';

/** The assumed rates of these events, in a replay by either release. */
const EVENT_RATES = { media: 0.03, unrecordedRead: 0.02, preferred: 0.1, write: 0.02 };
const WRITES = ['called refund', 'left out refund', 'gave other arguments to note'];
const COMMON_FIELDS = {
  look: 1,
  arm: 'baseline',
  faulted: null,
  reached: null,
  side: null,
  byPrompt: null,
  unseen: null,
  againstReplay: false,
  count: 1,
} as const;

/** One whole shadow of a candidate that is as good as the baseline, with its control. */
export function simulateShadow(random: Random): Verdict {
  const tallies: Tally[] = [];
  const controls = new Map<Tally, ReturnType<typeof replay>>();
  const replay = (recordedWell: boolean, rate: number): { outcome: SampleOutcome; writes: string[] } => {
    const lead =
      Number(random() < rate) - Number(recordedWell) ||
      Number(random() < EVENT_RATES.preferred) * (random() < 0.5 ? 1 : -1);
    const outcome =
      random() < EVENT_RATES.unrecordedRead ? 'unrecorded_read' : lead > 0 ? 'win' : lead < 0 ? 'loss' : 'tie';
    return { outcome, writes: WRITES.filter(() => random() < EVENT_RATES.write / WRITES.length) };
  };
  for (const [category, [, rate]] of Object.entries(TRAFFIC)) {
    for (let drawn = 0; drawn < config.rollout.shadow.sample / categories.length; drawn++) {
      const [media, well] = [random() < EVENT_RATES.media, random() < rate];
      const [candidate, control] = [0, 1].map(() =>
        media ? { outcome: 'media' as const, writes: [] } : replay(well, rate),
      ) as [ReturnType<typeof replay>, ReturnType<typeof replay>];
      const tally: Tally = { ...COMMON_FIELDS, ...candidate, category, control: null, controlWrites: null };
      tallies.push(tally);
      controls.set(tally, control);
    }
  }
  for (const [name, { wanted }] of controlStates(tallies)) {
    for (const tally of tallies.filter(({ category }) => category === name).slice(0, wanted))
      [tally.control, tally.controlWrites] = [
        controls.get(tally)?.outcome ?? null,
        controls.get(tally)?.writes ?? null,
      ];
  }
  return shadowGate(tallies, config).verdict;
}
