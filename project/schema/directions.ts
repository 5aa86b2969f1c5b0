// Which way each setting is the safer one. A test walks the schemas, and fails for a key that is not here.

/**
 * - `higher`, `lower`: that way is stricter. No value at all is the loosest.
 * - `more`, `fewer`: a list that is stricter with more items, or with fewer.
 * - `present`: removing it loosens. `kept`: so does editing it, since nobody can say that the new value covers the old.
 * - `noted`: a change is called out, and needs no reason, because it carries its own or states a fact.
 * - `release`: it changes how users are answered, so the gates test it.
 * - `content`: what it points to is compared instead, in changes.ts.
 * - `neutral`: it makes nothing easier to pass, to miss or to leak.
 */
export type Direction =
  'higher' | 'lower' | 'more' | 'fewer' | 'present' | 'kept' | 'noted' | 'release' | 'content' | 'neutral';

/** By dotted path, where `*` stands for each key of a map. */
export type Directions = Record<string, Direction>;

export const SUITE_DIRECTIONS: Directions = {
  suite: 'neutral',
  cases: 'content',
  categories: 'content',
  rubrics: 'content',
  triggers: 'content',
  assistant_model: 'release',
  prompt: 'release',
  'prompts.*': 'release',
  tools: 'release',
  'request.*': 'release',
  'gate.must_pass.*': 'higher',
  'gate.max_drop': 'lower',
  'gate.confirm': 'higher',
  'gate.reason': 'neutral',
  // Each has its own reason and speaks for one release, and a rollout ignores them.
  'gate.overrides': 'noted',
  runs_per_case: 'higher',
  held_out_share: 'higher',
  // What a budget leaves unrun never passes.
  budget: 'neutral',
  'target.url': 'present',
  'judge.model': 'content',
  'judge.rubric_version': 'neutral',
  'judge.calibration.set': 'content',
  'judge.calibration.min_agreement': 'higher',
  'judge.calibration.min_fail_recall': 'higher',

  'rollout.shadow.duration': 'higher',
  'rollout.shadow.lookback': 'neutral',
  'rollout.shadow.sample': 'higher',
  'rollout.shadow.min_conversations': 'higher',
  'rollout.canary.percent': 'lower',
  'rollout.canary.min': 'higher',
  'rollout.canary.max': 'higher',
  'rollout.canary.check_every': 'lower',
  'rollout.canary.cap': 'higher',
  'rollout.canary.max_cost_increase': 'lower',
  'rollout.canary.max_latency_ratio': 'lower',
  'rollout.canary.rule_out.early': 'lower',
  'rollout.canary.rule_out.final': 'lower',
  'rollout.approvals.required': 'higher',
  'rollout.approvals.allow_self': 'lower',
  'rollout.approvals.expire': 'lower',

  'online.sample': 'higher',
  'online.sample_by_category.*': 'higher',
  'online.min_per_category': 'higher',
  'online.must_pass_cap': 'higher',
  'online.classify_cap': 'higher',
  'online.signal_cap': 'higher',
  'online.category_by_tool.*': 'kept',
  'online.alert_drop': 'lower',
  'online.alert_failures': 'lower',
  'online.alert_criteria': 'more',
  'online.signals.*.weight': 'higher',
  'online.signals.*.alert_above': 'lower',
  'online.timezone': 'neutral',
  'online.owner': 'neutral',
  'online.recheck': 'higher',

  // A conversation that is judged too soon is judged without its later turns.
  'traffic.settle': 'higher',
  'traffic.retention': 'lower',
  'traffic.redact.patterns.*': 'kept',
  'traffic.redact.fields': 'more',
  'traffic.redact.keep': 'fewer',
};

export const TOOL_DIRECTIONS: Directions = {
  name: 'release',
  description: 'release',
  'parameters.*': 'release',
  effect: 'content',
  url: 'noted',
  api_key_env: 'neutral',
};

export const MODELS_DIRECTIONS: Directions = {
  'providers.*.base_url': 'release',
  'providers.*.api_version': 'release',
  'providers.*.kind': 'noted',
  'providers.*.api_key_env': 'neutral',
  'providers.*.requests_per_minute': 'neutral',
  'models.*.provider': 'release',
  'models.*.params.drop': 'release',
  'models.*.params.rename.*': 'release',
  'models.*.params.set.*': 'release',
  'models.*.retires': 'noted',
  'models.*.price.input': 'noted',
  'models.*.price.output': 'noted',
  'models.*.pinned': 'noted',
  'models.*.upgrade': 'noted',
};
