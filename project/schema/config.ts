import { z } from 'zod';
import { ParamName, ParamRules } from '../../providers/release.ts';
import { RedactionRules } from '../../traffic/redaction/rules.ts';
import { dayOf } from '../../util/days.ts';

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const DURATION_HELP = 'write a number and a unit (ms, s, m, h, d or w), such as 90m or 3d';

export const Duration = z
  .string({ error: DURATION_HELP })
  .trim()
  .toLowerCase()
  .regex(/^\d+(\.\d+)? ?(ms|s|m|h|d|w)$/, DURATION_HELP);

/** Reads a duration that the config has accepted. */
export function durationMs(duration: string): number {
  const unit = duration.replace(/[^a-z]/g, '') as keyof typeof UNIT_MS;
  return Math.round(Number.parseFloat(duration) * UNIT_MS[unit]);
}

const Interval = Duration.refine((duration) => durationMs(duration) >= 100, 'must be at least 100ms');
const Points = z.number().min(0).max(100);
const Share = z.number().min(0).max(1);
const Reason = z.string().trim().min(1, 'is empty. Write why.');
const Count = z.int().min(1);
const HttpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL', abort: true }).refine((url) => {
  const { username, password, search } = new URL(url);
  return !username && !password && !search;
}, 'must hold no password or query, since config is stored and shown');

// Any other name would let a config send one of the server's other secrets to its own URL.
const KeyVariable = z
  .string()
  .regex(/^[A-Z][A-Z0-9_]*_API_KEY$/, 'name an environment variable that ends in _API_KEY, never the key itself')
  .refine((name) => name !== 'TEMPORAL_API_KEY', "is Temporal's own key, which is never sent anywhere else");

export const Name = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u, 'use up to 64 letters, digits, dots, dashes and underscores');
export const ModelName = z.string().regex(/^\S{1,200}$/, 'must be a model name, with no spaces');
export const ToolName = z.string().regex(/^[\w-]{1,64}$/, 'use up to 64 letters, digits, dashes and underscores');
export const CanaryPercent = z.number().gt(0).max(50);

/** Fresh runs are numbered from here on, so raising it would turn stored fresh runs into first ones. */
export const MAX_RUNS_PER_CASE = 100;

export const GateRules = z.strictObject({
  must_pass: z.record(Name, Points).default({}),
  max_drop: Points.default(2),
  /** Whether a category that the first runs leave to chance is run afresh. It is unless this is false. */
  confirm: z.boolean().optional(),
  /** Why the rules last changed. It speaks only for the change that rewrites it. */
  reason: Reason.optional(),
  overrides: z.array(z.strictObject({ category: Name, release: z.string(), reason: Reason })).default([]),
});
export type GateRules = z.infer<typeof GateRules>;

export function isConfirmEnabled({ confirm = true }: GateRules): boolean {
  return confirm;
}

const Judge = z.strictObject({
  model: ModelName,
  rubric_version: z.union([z.string(), z.number()]).transform(String).optional(),
  calibration: z
    .strictObject({ set: z.string(), min_agreement: Share.default(0.9), min_fail_recall: Share.default(0.85) })
    .optional(),
});

const Shadow = z.strictObject({
  duration: Duration.default('1d'),
  lookback: Duration.default('0s'),
  sample: Count.default(3000),
  min_conversations: Count.default(100),
});

const Canary = z
  .strictObject({
    percent: CanaryPercent.default(5),
    min: Duration.default('3d'),
    max: Duration.default('7d'),
    check_every: Interval.default('1h'),
    /** How many of the candidate's conversations are judged in `max`. */
    cap: Count.default(20_000),
    /** In percent. */
    max_cost_increase: z.number().min(0).default(25),
    max_latency_ratio: z.number().gt(1).default(3),
    rule_out: z.strictObject({ early: Points.default(5), final: Points.default(10) }).prefault({}),
  })
  .refine(({ min, max }) => !(durationMs(min) > durationMs(max)), { path: ['min'], error: 'must not exceed max' });

const Approvals = z.strictObject({
  required: Count.max(10).default(1),
  allow_self: z.boolean().default(false),
  expire: Interval.default('7d'),
});

export const SignalName = z.string().regex(/^[a-z][a-z\d_]{0,39}$/, 'use a lower-case name such as thumbs_down');

const TimeZone = z.string().refine((zone) => {
  try {
    return dayOf(0, zone);
  } catch {
    return false;
  }
}, 'is no time zone. Write its IANA name, such as Europe/London');

const Online = z.strictObject({
  sample: Share.default(0.02),
  sample_by_category: z.record(Name, Share).default({}),
  min_per_category: z.int().min(0).default(30),
  must_pass_cap: z.int().min(0).default(150),
  /** How many of a day's conversations may be classified, and how many judged because of a signal. */
  classify_cap: z.int().min(0).default(2000),
  signal_cap: z.int().min(0).default(50),
  /** A conversation in which the tool is called belongs to the category, whatever the app said of it. */
  category_by_tool: z.record(ToolName, Name).default({}),
  alert_drop: Points.default(3),
  alert_failures: Count.default(3),
  /** One failure of any of these is an alert, so their categories are judged as they arrive. */
  alert_criteria: z.array(z.string()).default([]),
  signals: z
    .record(
      SignalName,
      z.strictObject({ weight: z.number().min(0).max(100).optional(), alert_above: Points.optional() }),
    )
    .default({}),
  timezone: TimeZone.default('UTC'),
  /** Who reads the review queue. */
  owner: z
    .string()
    .regex(/^\P{Cc}{1,100}$/u, 'must be a name on one line')
    .optional(),
  /** Whether the live release answers the golden set afresh each week. */
  recheck: z.boolean().default(true),
});

/** A suite's file under evals/. */
export const SuiteConfig = z.strictObject({
  suite: Name,
  cases: z.union([z.string(), z.array(z.string())]).default('evals/cases/*.jsonl'),
  runs_per_case: Count.max(MAX_RUNS_PER_CASE).default(3),
  assistant_model: ModelName,
  judge: Judge.optional(),
  gate: GateRules.prefault({}),
  categories: z.array(Name).min(1).max(200),
  held_out_share: Share.default(0.15),
  triggers: z.array(z.string()).optional(),
  prompt: z.string().optional(),
  /** For a feature with several: each one's file, by the name that cases and rollouts give it. */
  prompts: z.record(Name, z.string()).optional(),
  tools: z.string().optional(),
  /** The parameters that the app sends with each request, such as `temperature`. */
  request: z.record(ParamName, z.unknown()).default({}),
  /** In US dollars, for one run of the golden set. */
  budget: z.number().positive().optional(),
  target: z.strictObject({ url: HttpUrl }).optional(),
  rubrics: z.string().default('evals/rubrics'),
  rollout: z
    .strictObject({ shadow: Shadow.prefault({}), canary: Canary.prefault({}), approvals: Approvals.prefault({}) })
    .prefault({}),
  online: Online.prefault({}),
  traffic: z
    .strictObject({
      settle: Duration.default('10m'),
      retention: Interval.default('45d'),
      redact: RedactionRules.prefault({}),
    })
    .prefault({}),
});
export type SuiteConfig = z.infer<typeof SuiteConfig>;

export const MODELS_FILE = 'config/models.yaml';

export const ModelsConfig = z.strictObject({
  providers: z
    .record(
      Name,
      z.strictObject({
        base_url: HttpUrl,
        kind: z.enum(['azure', 'ollama']).optional(),
        api_version: z
          .string()
          .regex(/^[\w.-]+$/)
          .optional(),
        api_key_env: KeyVariable.optional(),
        /** A ceiling on Changeover's own calls, which leaves the rest of the provider's limit to the app. */
        requests_per_minute: z.number().min(1).optional(),
      }),
    )
    .default({}),
  models: z
    .record(
      ModelName,
      z.strictObject({
        provider: Name.optional(),
        retires: z.iso.date('write the date as YYYY-MM-DD').optional(),
        price: z.strictObject({ input: z.number().min(0), output: z.number().min(0) }).optional(),
        params: ParamRules.optional(),
        /** Why this name always means the same model. */
        pinned: Reason.optional(),
        /** An Azure deployment's `versionUpgradeOption`. */
        upgrade: z.enum(['NoAutoUpgrade', 'OnceCurrentVersionExpired', 'OnceNewDefaultVersionAvailable']).optional(),
      }),
    )
    .default({}),
});
export type ModelsConfig = z.infer<typeof ModelsConfig>;

/** One entry of the tools file. */
export const ToolConfig = z.strictObject({
  name: ToolName,
  description: z.string().optional(),
  parameters: z.record(z.string(), z.unknown()).optional(),
  effect: z.enum(['read', 'write']).default('write'),
  url: HttpUrl.optional(),
  api_key_env: KeyVariable.optional(),
});
export type ToolConfig = z.infer<typeof ToolConfig>;
