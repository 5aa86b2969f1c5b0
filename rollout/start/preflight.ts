import { PASS_Z } from '../../evals/canary/design.ts';
import { mustPassFloor } from '../../evals/gates/gate.ts';
import { MAX_EVIDENCE_AGE_MS } from '../../evals/gates/switch.ts';
import { durationMs } from '../../project/schema/config.ts';
import { rubricFor, type Suite } from '../../project/schema/suite.ts';
import { DAY_MS } from '../../util/days.ts';
import { formatList, pluralize } from '../../util/wording.ts';
import { longestRolloutMs } from '../plan.ts';

export interface ModelAvailability {
  model: string;
  retiresOn?: string;
  /** Why it is no longer served. */
  withdrawn?: string;
}

export interface RolloutProposal {
  suite: Suite;
  /** If it is withdrawn, this is an emergency. */
  baseline: ModelAvailability;
  candidate: ModelAvailability;
  judge?: ModelAvailability;
  /** The canary's longest time. */
  maxMs: number;
  /** How many people there are today who could approve it. */
  approvers: number;
  now: number;
}

/** What will hold a rollout up days from now, said while it is cheap to put right. */
export interface PreflightResult {
  /** Each is certain to end in a block that nobody can lift. It gives the place, the cause and the fix. */
  obstacles: string[];
  warnings: string[];
}

type Problems = Generator<[certain: boolean, text: string], void, void>;

export function preflight(proposal: RolloutProposal): PreflightResult {
  const onTraffic = proposal.baseline.withdrawn ? [] : [...rubrics(proposal), ...timing(proposal), ...cap(proposal)];
  const problems = [
    ...cases(proposal),
    ...calibration(proposal),
    ...models(proposal),
    ...onTraffic,
    ...people(proposal),
  ];
  const texts = (wanted: boolean): string[] => problems.flatMap(([certain, text]) => (certain === wanted ? text : []));
  return { obstacles: texts(true), warnings: texts(false) };
}

/** A warning, if the model may retire before the rollout ends. */
export function retirementWarnings(
  { model, retiresOn }: ModelAvailability,
  { suite: { config }, maxMs, now }: RolloutProposal,
): string[] {
  const lengthMs = longestRolloutMs(config) + maxMs - durationMs(config.rollout.canary.max);
  if (!retiresOn || now + lengthMs <= Date.parse(retiresOn)) return [];
  return [
    `${model} retires on ${retiresOn}, and this rollout can take ${Math.ceil(lengthMs / DAY_MS)} days, so it may not finish in time.`,
  ];
}

const isMustPass = ({ config }: Suite, category: string): boolean => mustPassFloor(config.gate, category) !== undefined;

function* cases({ suite, baseline }: RolloutProposal): Problems {
  const add = 'with "changeover cases add"';
  if (suite.cases.length === 0) return yield [true, `cases: the golden set is empty. Add cases ${add}.`];
  const filled = new Set(suite.cases.map(({ category }) => category));
  for (const name of suite.config.categories.filter((category) => !filled.has(category))) {
    if (isMustPass(suite, name)) {
      yield [
        true,
        `gate.must_pass.${name}: it has no golden cases, and nobody overrides a must-pass category. Add some ${add}.`,
      ];
    } else if (baseline.withdrawn) {
      yield [
        true,
        `categories: ${name} has no golden cases, and nothing is overridden in an emergency. Add some, or take it out of categories.`,
      ];
    } else yield [false, `${name} has no golden cases, so the suite step will take an override.`];
  }
}

function* calibration({ suite }: RolloutProposal): Problems {
  const set = suite.config.judge?.calibration?.set;
  if (set !== undefined && !suite.calibration.some(({ label }) => label === 'fail')) {
    yield [
      true,
      `judge.calibration.set: ${set} has no answer that is labelled fail, so no judge can pass it. Add some, and run "changeover calibrate".`,
    ];
  }
}

function* models(proposal: RolloutProposal): Problems {
  const { baseline, candidate, judge } = proposal;
  if (candidate.withdrawn) yield [true, `The candidate: ${candidate.withdrawn} Roll out another model.`];
  if (judge?.withdrawn)
    yield [true, `judge.model: ${judge.withdrawn} Name another judge, and run "changeover calibrate".`];
  if (baseline.withdrawn) return;
  if (candidate.model !== baseline.model)
    for (const text of retirementWarnings(candidate, proposal)) yield [false, text];
  for (const text of judge ? retirementWarnings(judge, proposal) : [])
    yield [false, `The judge ${text} A rollout keeps the judge that it starts with.`];
}

function* rubrics({ suite }: RolloutProposal): Problems {
  const { categories, judge, rubrics: folder } = suite.config;
  if (!judge) {
    return yield [
      false,
      'The suite has no judge, so no live answer is judged. The shadow and the canary will each wait for an approver to accept that, with an override.',
    ];
  }
  const ungraded = categories.filter((category) => !rubricFor(suite, category));
  for (const name of ungraded.filter((category) => isMustPass(suite, category))) {
    yield [
      true,
      `gate.must_pass.${name}: it has no rubric to judge live answers by, so the canary cannot pass it. Write ${folder}/${name}.md.`,
    ];
  }
  const tolerated = ungraded.filter((category) => !isMustPass(suite, category));
  if (tolerated.length > 0) {
    yield [
      false,
      `The canary cannot pass ${formatList(tolerated)}, for want of a rubric to judge live answers by. That will take an override.`,
    ];
  }
}

function* timing({ suite: { config } }: RolloutProposal): Problems {
  const { settle, retention } = config.traffic;
  const { sample, min_conversations } = config.rollout.shadow;
  if (durationMs(retention) <= durationMs(settle)) {
    yield [
      true,
      `traffic.retention: a conversation is deleted after ${retention}, and is judged only after ${settle} (traffic.settle). Keep it for longer.`,
    ];
  }
  if (durationMs(settle) >= MAX_EVIDENCE_AGE_MS) {
    yield [
      true,
      `traffic.settle: a conversation is judged only after ${settle}, and the switch needs one from the last 3 days. Make it shorter.`,
    ];
  }
  if (sample < min_conversations) {
    yield [
      false,
      `The shadow draws ${sample} conversations (rollout.shadow.sample) and needs ${min_conversations}, so it will have to be extended.`,
    ];
  }
}

/** At the very best: every judged conversation passes, and the baseline's rate is known exactly. */
function* cap({ suite, maxMs }: RolloutProposal): Problems {
  const { categories, judge, rollout } = suite.config;
  const { cap: most, rule_out, check_every } = rollout.canary;
  if (!judge) return;
  const mustPass = categories.filter((category) => isMustPass(suite, category)).length;
  if (rule_out.final === 0) {
    return yield [
      mustPass > 0,
      'rollout.canary.rule_out.final: no amount of traffic rules out a drop of 0 points for a candidate that is as good as the baseline. Raise it.',
    ];
  }
  // Wilson's lower bound on a perfect score of n is n / (n + z²).
  const each = Math.ceil(PASS_Z.final ** 2 * (100 / rule_out.final - 1));
  // The canary draws one look ahead.
  const drawn = most * (1 + Math.min(1, durationMs(check_every) / Math.max(1, maxMs)));
  if (drawn >= each * categories.length) return;
  yield [
    drawn < each * mustPass,
    `rollout.canary.cap: ${most} is too few, since ruling out a drop of ${rule_out.final} points takes at least ${each} conversations in each category. Raise it to ${each * categories.length} at the very least.`,
  ];
}

/** Only a warning, since a token can be made while the suite runs. */
function* people({ suite, baseline, approvers }: RolloutProposal): Problems {
  const { required, allow_self } = suite.config.rollout.approvals;
  const needed = Math.max(required, baseline.withdrawn ? 2 : 1);
  if (approvers >= needed) return;
  yield [
    false,
    `Each step takes ${pluralize(needed, 'approver')}${allow_self ? '' : ' other than whoever starts it'}, and this server knows of ${approvers}. Add one with "changeover token create NAME --role approver", or have them sign in.`,
  ];
}
