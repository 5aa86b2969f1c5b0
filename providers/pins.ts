/** `alias`: the provider moves the name to new versions. `unknown`: the name does not say. */
export type Pin = 'pinned' | 'alias' | 'unknown';

export interface PinStatus {
  pin: Pin;
  /** A caution to show although the name is pinned. */
  warning?: string;
}

export interface ModelHost {
  kind?: 'azure' | 'ollama';
  /** An Azure deployment's `versionUpgradeOption`. */
  upgrade?: string;
}

type Rule = [name: RegExp, pin: Pin, warning?: string];

const DATED = /(?<![\d.])(20\d\d-?[01]\d(-?[0-3]\d)?|[01]\d-20\d\d|[012]\d[0-3]\d|0\d\d)(?![\da-z.])/;
const VERSIONED = /[-_@:.]v?\d+(\.\d+)*(?![\da-z.])|[a-z]\d+(\.\d+)*$/;
const BEDROCK_VERSION = /-v\d+:\d+$/;
/** DeepSeek's API moves these names to new weights, although some hold a version. */
const DEEPSEEK_ALIAS = /^deepseek-(chat|reasoner|(v\d+-)?(flash|pro))(-[a-z]+)*(:[a-z]+)?$/;
const NO_STABILITY_PROMISE = 'has no dated form, and its provider does not promise that it will never change';

/**
 * These follow each provider's naming rules, and the first match decides. A name with no date is not always an alias.
 */
const RULES: Rule[] = [
  [/(^|[-_:@.])latest($|[-_])/, 'alias'],

  [/^gemini-.*(preview|exp)/, 'pinned', 'is a preview, which can be withdrawn with two weeks of notice'],
  [/^labs-/, 'alias'],
  [DATED, 'pinned'],

  // OpenAI: from GPT-5.6 on, a named variant has no dated snapshots, and is itself the snapshot.
  [/^gpt-(5\.[6-9]|[6-9](\.\d+)?)-(?!chat|preview)[a-z]+$/, 'pinned', NO_STABILITY_PROMISE],
  // A variant with a further suffix is a model with something added, and its name does not say whether that changes.
  [/^gpt-(5\.[6-9]|[6-9](\.\d+)?)-(?!chat|preview)[a-z]+[-:]/, 'unknown'],
  [/^((chat)?gpt-(?!oss)\d|o\d(-|$))/, 'alias'],

  // Anthropic: every id from 4.6 on is a snapshot.
  [/^claude-[a-z]+-(4[-.][6-9]|[5-9]([-.]\d)?)(-v\d(:\d)?)?$/, 'pinned'],
  [BEDROCK_VERSION, 'pinned'],
  [/^claude-/, 'alias'],

  // Google: from 2.5 on, the plain name is the stable version.
  [/^gemini-(1\.\d|2\.0|pro$|flash$)/, 'alias'],
  [/^gemini-\d/, 'pinned'],

  // Mistral: a major number alone follows the minor versions.
  [/^(mistral|ministral|magistral|codestral|devstral|pixtral)(-[a-z]+)*-\d+-\d+$/, 'pinned'],
  [/^(mistral|ministral|magistral|codestral|devstral|pixtral)(-[a-z]+)*(-\d)?$/, 'alias'],

  [VERSIONED, 'pinned'],
];

export function pinOf(model: string, { kind, upgrade }: ModelHost = {}): PinStatus {
  const name = plainName(model);
  // On Azure and Ollama the operator chooses the name, so the makers' rules say nothing about it.
  if (kind === 'azure') {
    if (upgrade === 'OnceNewDefaultVersionAvailable') return { pin: 'alias' };
    if (upgrade === 'NoAutoUpgrade') return { pin: 'pinned' };
    if (!upgrade && !DATED.test(name)) return { pin: 'unknown' };
    return {
      pin: 'pinned',
      warning: 'is an Azure deployment, which upgrades itself unless it is set to NoAutoUpgrade',
    };
  }
  if (kind === 'ollama') {
    if (DATED.test(name)) return { pin: 'pinned' };
    const implied = !name.includes(':') && familyOf(name) !== 'openai';
    return { pin: implied || name.endsWith(':latest') ? 'alias' : 'unknown' };
  }
  // Under another host's prefix, the same name can be a fixed copy of the open weights.
  if (DEEPSEEK_ALIAS.test(name)) return { pin: /(^|(^|\/)deepseek\/)[^/]+$/i.test(model) ? 'alias' : 'unknown' };
  const [, pin = 'unknown', warning] = RULES.find(([pattern]) => pattern.test(name)) ?? [];
  return { pin, ...(warning && { warning }) };
}

const FAMILIES: [RegExp, string][] = [
  [/^((chat)?gpt-|o\d(-|$))/, 'openai'],
  [/^claude-/, 'anthropic'],
  [/^gem(ini|ma)/, 'google'],
  [/^[a-z]*[sx]tral(-|$)/, 'mistral'],
];

/** Returns the model's maker or, if that is unknown, the first word of its name. */
export function familyOf(model: string): string {
  const name = plainName(model);
  return FAMILIES.find(([pattern]) => pattern.test(name))?.[1] ?? /^[a-z]+/.exec(name)?.[0] ?? name;
}

/** Removes what a router or a cloud puts before a name, as in `openai/NAME` and `us.openai.NAME`. */
function plainName(model: string): string {
  return model
    .toLowerCase()
    .slice(model.lastIndexOf('/') + 1)
    .replace(/^([a-z-]+\.)+(?=[a-z])/, '');
}
