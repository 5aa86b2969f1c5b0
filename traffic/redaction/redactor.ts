import { createHmac, hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Message } from '../../providers/message.ts';
import { InputError } from '../../util/errors.ts';
import { isFastPattern, type RegexTimeBudget, SLOW_PATTERN_FIX, withRegexTimeout } from '../../util/regex-timeout.ts';
import { type FieldRule, fieldReader } from './fields.ts';
import { stringifyShallow } from './json.ts';
import { normaliseValue, type PatternRule, PLACEHOLDER } from './kinds.ts';
import { redactMessage, SIGNATURE } from './messages.ts';
import { BUILT_IN_RULES } from './patterns.ts';
import { redactProse } from './prose.ts';
import { type RedactionRules, userPattern } from './rules.ts';
import { type RedactionPolicy, redactText } from './structure.ts';

const ANY_PLACEHOLDER = new RegExp(PLACEHOLDER);
const MAX_CHARACTERS = 8_000_000;
const TOO_LONG = 'A text is too long to redact, so it was refused. Shorten it, or leave the conversation out.';

/** Redaction could not finish, so the text must be neither stored nor passed on. */
export class RedactionError extends InputError {}

/**
 * Replaces personal data with placeholders. They are keyed hashes, so nobody without the key can confirm a guessed
 * value.
 */
export class Redactor {
  readonly #key: string;
  readonly #policy: RedactionPolicy;
  readonly #budget: RegexTimeBudget | undefined;
  readonly #patterns: [name: string, source: string][];
  readonly #redactData: (text: string) => string;
  readonly #redactExtra: (text: string) => string;
  readonly #redactSchema: (text: string) => string;
  readonly #ownText: string[];
  readonly #findPublicValues: () => Set<string>;
  #publicValues: Set<string> | undefined;

  /**
   * `ownText` is the suite's prompts, rubrics and tools. A value that appears there, such as a helpline, is public and
   * is not redacted.
   */
  constructor(
    key: string,
    rules: RedactionRules = {},
    { deadline, ownText = [] }: { deadline?: RegexTimeBudget; ownText?: string[] } = {},
  ) {
    const { patterns = {}, keep = [] } = rules;
    this.#patterns = Object.entries(patterns);
    const ownRules = this.#patterns.map(([kind, source]) => ({
      kind,
      pattern: userPattern(source),
      own: true,
    }));
    this.#key = key;
    this.#ownText = ownText;
    this.#budget = deadline;
    // A suite's rules come last, since one that matched part of an email address would stop the rest from being found.
    const all = [...BUILT_IN_RULES.filter(({ kind }) => !keep.includes(kind)), ...ownRules];
    const isPublic = (kind: string, value: string): boolean =>
      !!this.#publicValues?.size && this.#publicValues.has(valueKey(kind, value));
    this.#findPublicValues = () => new Set(ownText.flatMap((text) => findValues(text, all, JSON.stringify(rules))));
    this.#policy = {
      rules: all.map((rule) => ({ ...rule, isPublic: (value) => isPublic(rule.kind, value) })),
      keep,
      fieldOf: fieldReader(rules),
      mask: (kind, value) =>
        isPublic(kind, value) ? value : `[${kind}:${this.digest(normaliseValue(kind, value)).slice(0, 12)}]`,
    };
    const withoutFields = { ...this.#policy, fieldOf: () => ({}) };
    const exceptSignatures = {
      ...this.#policy,
      fieldOf: (name: string): FieldRule => (SIGNATURE.test(name) ? { role: 'kept' } : this.#policy.fieldOf(name)),
    };
    this.#redactExtra = withinLimit((text) => redactText(text, exceptSignatures));
    this.#redactData = withinLimit((text) => redactText(text, this.#policy));
    this.#redactSchema = withinLimit((text) => redactText(text, withoutFields));
  }

  text(text: string): string {
    return this.value(text);
  }

  /** Redacts any JSON value, such as a tool call's arguments. */
  value<T>(value: T): T {
    return this.#run(value, () => this.#redactContent(value));
  }

  messages(messages: Message[]): Message[] {
    const content = <T>(value: T): T => this.#redactContent(value);
    const extra = <T>(value: T): T => redactAsJson(value, this.#redactExtra);
    return this.#run(messages, () => messages.map((message) => redactMessage(message, content, extra)));
  }

  /**
   * Redacts tool definitions and schemas. Field rules are skipped, since a field called `address` there holds no
   * address.
   */
  definitions<T>(value: T): T {
    return this.#run(value, () => redactAsJson(value, this.#redactSchema));
  }

  /** Uses only the built-in rules, so that the result for an id does not change with a suite's config. */
  isPersonal(id: string): boolean {
    return redactProse(id, BUILT_IN_RULES, () => '') !== id;
  }

  /** A keyed hash that is faster than `digest` on a long text. */
  textKey(text: string): string {
    return hash('sha256', `${this.#key}\n${text}`, 'base64url').slice(0, 16);
  }

  /** A keyed hash, which lets a value be looked up without being stored. */
  digest(value: string): string {
    return createHmac('sha256', this.#key).update(value).digest('hex').slice(0, 24);
  }

  #run<T>(value: T, redact: () => T): T {
    if (!this.#publicValues && this.#ownText.length > 0)
      this.#publicValues = this.#withTimeout(this.#ownText, this.#findPublicValues);
    return this.#withTimeout(value, redact);
  }

  /** The built-in rules take linear time, so only a suite's own patterns can need a timeout. */
  #withTimeout<T>(value: unknown, redact: () => T): T {
    if (this.#patterns.length === 0 || value === undefined) return catchStackOverflow(redact);
    const { length } = stringifyShallow(value);
    const isSafe = this.#patterns.every(([, source]) => isFastPattern(source, length));
    const timed = (): T | undefined =>
      isSafe ? catchStackOverflow(redact) : withRegexTimeout(this.#patterns.join(), length, redact);
    const redacted = this.#budget ? this.#budget.spend(timed) : timed();
    if (redacted !== undefined) return redacted;
    const names = this.#patterns.map(([name]) => name).join(', ');
    throw new RedactionError(
      `traffic.redact.patterns (${names}) ran out of time, so the text was refused. ${SLOW_PATTERN_FIX}`,
    );
  }

  #redactContent<T>(value: T): T {
    return typeof value === 'string' ? (this.#redactData(value) as T) : redactAsJson(value, this.#redactData);
  }
}

/**
 * A regex overflows the stack on an unbroken run of millions of characters. This reports that as a `RedactionError`.
 */
function catchStackOverflow<T>(redact: () => T): T {
  try {
    return redact();
  } catch (error) {
    throw error instanceof RangeError ? new RedactionError(TOO_LONG) : error;
  }
}

export function holdsPlaceholder(text: string): boolean {
  return ANY_PLACEHOLDER.test(text);
}

/**
 * Redacts a value as JSON text, so that a tool call's arguments get the same result whether or not they were parsed.
 */
function redactAsJson<T>(value: T, redact: (text: string) => string): T {
  if (typeof value === 'number') return redactAsJson([value], redact)[0] as T;
  if (value === undefined) return value;
  const text = stringifyShallow(value);
  const redacted = redact(text);
  return redacted === text ? value : (JSON.parse(redacted) as T);
}

function withinLimit(redact: (text: string) => string): (text: string) => string {
  return (text) => {
    if (text.length > MAX_CHARACTERS) throw new RedactionError(TOO_LONG);
    return redact(text);
  };
}

const valueKey = (kind: string, value: string): string => `${kind}:${normaliseValue(kind, value)}`;

/** Keyed by the rules and the text. The API makes a redactor for each request, and a suite's text seldom changes. */
const valuesByText = new LRUCache<string, string[]>({
  maxSize: 16_000_000,
  sizeCalculation: (_values, key) => key.length,
});

function findValues(text: string, rules: PatternRule[], rulesKey: string): string[] {
  const known = valuesByText.get(rulesKey + text);
  if (known) return known;
  const values: string[] = [];
  const mask = (kind: string, value: string): string => {
    values.push(valueKey(kind, value));
    return `[${kind}:${'0'.repeat(12)}]`;
  };
  redactText(text, { rules, keep: [], fieldOf: () => ({}), mask });
  valuesByText.set(rulesKey + text, values);
  return values;
}
