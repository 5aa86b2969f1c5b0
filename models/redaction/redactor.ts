import { createHmac } from 'node:crypto';
import { InputError } from '../errors.ts';
import type { Message } from '../message.ts';
import { type Deadline, inTime, isQuick, SLOW_PATTERN_FIX } from '../time-limit.ts';
import { type Field, fieldReader } from './fields.ts';
import { stringifyShallow } from './json.ts';
import { PLACEHOLDER, spellingOf } from './kinds.ts';
import { redactMessage, SIGNATURE } from './messages.ts';
import { BUILT_IN_RULES } from './patterns.ts';
import { redactProse } from './prose.ts';
import { type RedactionRules, userPattern } from './rules.ts';
import { type Policy, redactText } from './structure.ts';

const ANY_PLACEHOLDER = new RegExp(PLACEHOLDER);
const MAX_CHARACTERS = 8_000_000;
const TOO_LONG = 'A text is too long to redact, so it was refused. Shorten it, or leave the conversation out.';

/** Redaction could not finish, so the text must be neither stored nor passed on. */
export class Unredacted extends InputError {}

/** Replaces personal data with placeholders. The key keeps anyone from confirming a guess at the value. */
export class Redactor {
  readonly #key: string;
  readonly #policy: Policy;
  readonly #deadline: Deadline | undefined;
  readonly #patterns: [name: string, source: string][];
  readonly #data: (text: string) => string;
  readonly #extra: (text: string) => string;
  readonly #schema: (text: string) => string;

  constructor(key: string, rules: RedactionRules = {}, deadline?: Deadline) {
    const { patterns = {}, keep = [] } = rules;
    this.#patterns = Object.entries(patterns);
    const ownRules = this.#patterns.map(([kind, source]) => ({
      kind,
      pattern: userPattern(source),
      own: true,
    }));
    this.#key = key;
    this.#deadline = deadline;
    this.#policy = {
      // A suite's own come last: one that took a bite out of an email would hide the rest of it.
      rules: [...BUILT_IN_RULES.filter(({ kind }) => !keep.includes(kind)), ...ownRules],
      keep,
      fieldOf: fieldReader(rules),
      mask: (kind, value) => `[${kind}:${this.digest(spellingOf(kind, value)).slice(0, 12)}]`,
    };
    const withoutFields = { ...this.#policy, fieldOf: () => ({}) };
    const exceptSignatures = {
      ...this.#policy,
      fieldOf: (name: string): Field => (SIGNATURE.test(name) ? { role: 'kept' } : this.#policy.fieldOf(name)),
    };
    this.#extra = remembering((text) => redactText(text, exceptSignatures));
    this.#data = remembering((text) => redactText(text, this.#policy));
    this.#schema = remembering((text) => redactText(text, withoutFields));
  }

  text(text: string): string {
    return this.value(text);
  }

  /** Any JSON value, such as a call's arguments. */
  value<T>(value: T): T {
    return this.#inTime(value, () => this.#said(value));
  }

  messages(messages: Message[]): Message[] {
    const said = <T>(value: T): T => this.#said(value);
    const extra = <T>(value: T): T => asJson(value, this.#extra);
    return this.#inTime(messages, () => messages.map((message) => redactMessage(message, said, extra)));
  }

  /** For tool definitions and schemas, where a field called `address` describes data and holds none. */
  definitions<T>(value: T): T {
    return this.#inTime(value, () => asJson(value, this.#schema));
  }

  /** By the built-in rules alone, so that the answer for an id does not change with a suite's config. */
  isPersonal(id: string): boolean {
    return redactProse(id, BUILT_IN_RULES, this.#policy.mask) !== id;
  }

  /** A keyed hash, to find a value by without storing it. */
  digest(value: string): string {
    return createHmac('sha256', this.#key).update(value).digest('hex').slice(0, 24);
  }

  /** The built-in rules are linear, so only a suite's own patterns can need the timer. */
  #inTime<T>(value: T, redact: () => T): T {
    if (this.#patterns.length === 0 || value === undefined) return inStack(redact);
    const { length } = stringifyShallow(value);
    const isSafe = this.#patterns.every(([, source]) => isQuick(source, length));
    const timed = (): T | undefined => (isSafe ? inStack(redact) : inTime(this.#patterns.join(), length, redact));
    const redacted = this.#deadline ? this.#deadline.within(timed) : timed();
    if (redacted !== undefined) return redacted;
    const names = this.#patterns.map(([name]) => name).join(', ');
    throw new Unredacted(
      `traffic.redact.patterns (${names}) ran out of time, so the text was refused. ${SLOW_PATTERN_FIX}`,
    );
  }

  #said<T>(value: T): T {
    return typeof value === 'string' ? (this.#data(value) as T) : asJson(value, this.#data);
  }
}

/** A pattern runs out of stack on one unbroken run of millions of characters. */
function inStack<T>(redact: () => T): T {
  try {
    return redact();
  } catch (error) {
    throw error instanceof RangeError ? new Unredacted(TOO_LONG) : error;
  }
}

export function holdsPlaceholder(text: string): boolean {
  return ANY_PLACEHOLDER.test(text);
}

/** Values go by way of their text, so that a call's arguments come out the same whether or not they were parsed. */
function asJson<T>(value: T, redact: (text: string) => string): T {
  if (typeof value === 'number') return asJson([value], redact)[0] as T;
  if (value === undefined) return value;
  const text = stringifyShallow(value);
  const redacted = redact(text);
  return redacted === text ? value : (JSON.parse(redacted) as T);
}

const REMEMBERED = { shortest: 200, longest: 1_000_000, characters: 16_000_000 };
/** One for all suites, so that its size is bounded however many there are. */
const results = new Map<string, { by: symbol; redacted: string }>();
let characters = 0;

/** Every request repeats the system prompt, the tools and the conversation so far. */
function remembering(redact: (text: string) => string): (text: string) => string {
  const by = Symbol();
  return (text) => {
    if (text.length > MAX_CHARACTERS) throw new Unredacted(TOO_LONG);
    if (text.length < REMEMBERED.shortest || text.length > REMEMBERED.longest) return redact(text);
    const known = results.get(text);
    if (known?.by === by) return known.redacted;
    characters += text.length;
    if (characters > REMEMBERED.characters) {
      results.clear();
      characters = text.length;
    }
    const redacted = redact(text);
    results.set(text, { by, redacted });
    return redacted;
  };
}
