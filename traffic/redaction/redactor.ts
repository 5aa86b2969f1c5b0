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
  readonly #deadline: RegexTimeBudget | undefined;
  readonly #patterns: [name: string, source: string][];
  readonly #data: (text: string) => string;
  readonly #extra: (text: string) => string;
  readonly #schema: (text: string) => string;
  readonly #ownText: string[];
  readonly #findPublic: () => Set<string>;
  #public: Set<string> | undefined;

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
    this.#deadline = deadline;
    // A suite's rules come last, since one that matched part of an email address would stop the rest from being found.
    const all = [...BUILT_IN_RULES.filter(({ kind }) => !keep.includes(kind)), ...ownRules];
    const isPublic = (kind: string, value: string): boolean =>
      !!this.#public?.size && this.#public.has(valueKey(kind, value));
    this.#findPublic = () => new Set(ownText.flatMap((text) => valuesIn(text, all, JSON.stringify(rules))));
    this.#policy = {
      rules: all.map((rule) => ({ ...rule, spares: (value) => isPublic(rule.kind, value) })),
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
    this.#extra = withinLimit((text) => redactText(text, exceptSignatures));
    this.#data = withinLimit((text) => redactText(text, this.#policy));
    this.#schema = withinLimit((text) => redactText(text, withoutFields));
  }

  text(text: string): string {
    return this.value(text);
  }

  /** Redacts any JSON value, such as a tool call's arguments. */
  value<T>(value: T): T {
    return this.#inTime(value, () => this.#said(value));
  }

  messages(messages: Message[]): Message[] {
    const said = <T>(value: T): T => this.#said(value);
    const extra = <T>(value: T): T => asJson(value, this.#extra);
    return this.#inTime(messages, () => messages.map((message) => redactMessage(message, said, extra)));
  }

  /**
   * Redacts tool definitions and schemas. Field rules are skipped, since a field called `address` there holds no
   * address.
   */
  definitions<T>(value: T): T {
    return this.#inTime(value, () => asJson(value, this.#schema));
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

  #inTime<T>(value: T, redact: () => T): T {
    if (!this.#public && this.#ownText.length > 0) this.#public = this.#timed(this.#ownText, this.#findPublic);
    return this.#timed(value, redact);
  }

  /** The built-in rules take linear time, so only a suite's own patterns can need a timeout. */
  #timed<T>(value: unknown, redact: () => T): T {
    if (this.#patterns.length === 0 || value === undefined) return inStack(redact);
    const { length } = stringifyShallow(value);
    const isSafe = this.#patterns.every(([, source]) => isFastPattern(source, length));
    const timed = (): T | undefined =>
      isSafe ? inStack(redact) : withRegexTimeout(this.#patterns.join(), length, redact);
    const redacted = this.#deadline ? this.#deadline.spend(timed) : timed();
    if (redacted !== undefined) return redacted;
    const names = this.#patterns.map(([name]) => name).join(', ');
    throw new RedactionError(
      `traffic.redact.patterns (${names}) ran out of time, so the text was refused. ${SLOW_PATTERN_FIX}`,
    );
  }

  #said<T>(value: T): T {
    return typeof value === 'string' ? (this.#data(value) as T) : asJson(value, this.#data);
  }
}

/**
 * A regex overflows the stack on an unbroken run of millions of characters. This reports that as a `RedactionError`.
 */
function inStack<T>(redact: () => T): T {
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
function asJson<T>(value: T, redact: (text: string) => string): T {
  if (typeof value === 'number') return asJson([value], redact)[0] as T;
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

function valuesIn(text: string, rules: PatternRule[], rulesKey: string): string[] {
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
